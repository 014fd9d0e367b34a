import pytest

from appjudge.hosting.cdn.addresses import address_of, is_skippable


@pytest.mark.parametrize(
    ("url", "package", "version", "path"),
    [
        ("cdn.jsdelivr.net/npm/chart.js", "chart.js", "latest", ""),
        ("cdn.jsdelivr.net/npm/@scope/kit@%5E1.2/dist/kit.js?v=2", "@scope/kit", "^1.2", "dist/kit.js"),
        ("unpkg.com/react@18/umd/react.development.js", "react", "18", "umd/react.development.js"),
        ("cdnjs.cloudflare.com/ajax/libs/three.js/r128/three.min.js", "three", "0.128.0", "three.min.js"),
        ("cdnjs.cloudflare.com/ajax/libs/KaTeX/0.16.9/contrib/mhchem.js", "katex", "0.16.9", "contrib/mhchem.js"),
        ("cdn.plot.ly/plotly-latest.min.js", "plotly.js", "1.58.5", "dist/plotly.min.js"),
        ("cdn.plot.ly/plotly-gl3d-3.0.0-rc.1.min.js", "plotly.js", "3.0.0-rc.1", "dist/plotly-gl3d.min.js"),
        ("code.jquery.com/jquery-3.7.1.slim.min.js", "jquery", "3.7.1", "jquery.slim.min.js"),
        ("d3js.org/d3.v7.min.js", "d3", "7", "d3.min.js"),
        ("cdn.tailwindcss.com/", "tailwindcss-cdn", "3.4.10", "tailwindcss.js"),
        ("cdn.tailwindcss.com/3.4.1?plugins=forms", "tailwindcss-cdn", "3.4.10", "tailwindcss-with-forms.js"),
    ],
)
def test_a_url_names_a_file_of_a_package(url, package, version, path):
    address = address_of(f"https://{url}")
    assert (address.packages[0], address.version, address.path) == (package, version, path)
    assert not address.module


@pytest.mark.parametrize(
    "url",
    [
        "esm.sh/kit@2/hooks?deps=react@18",
        "esm.sh/v135/*kit@2&dev/hooks",
        "esm.run/kit@2/hooks",
        "cdn.skypack.dev/kit@2/hooks",
        "cdn.jsdelivr.net/npm/kit@2/hooks/+esm",
        "unpkg.com/kit@2/hooks?module",
    ],
)
def test_each_module_cdn_names_the_same_module(url):
    address = address_of(f"https://{url}")
    assert (address.packages, address.version, address.path) == (("kit",), "2", "hooks")
    assert address.module


@pytest.mark.parametrize(
    "url",
    ["unpkg.com.invalid/react", "unpkg.com@cdn.invalid/react", "cdn.jsdelivr.net/gh/a/b/c.js", "[odd/polyfill.io/"],
)
def test_other_urls_name_nothing(url):
    assert address_of(f"https://{url}") is None
    assert not is_skippable(f"https://{url}")
