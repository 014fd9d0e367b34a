import pytest

from tests.helpers import page, step

SHOP = """<p id=out></p><script>const state = JSON.parse(localStorage.shop ?? '{"stock":5}');
out.append("Stock ", state.stock); const save = () => (localStorage.shop = JSON.stringify(state));
onpagehide = onbeforeunload = () => void save(); setInterval(save, 5000)</script>"""


async def test_set_storage_outlasts_an_app_that_saves_on_its_way_out(take):
    steps = [step("set_storage", "shop", text='"stock":5', value='"stock":0'), step("expect", text="Stock 0")]
    steps += [step("set_storage", "shop", value='{"stock":9}'), step("expect", text="Stock 9")]
    steps += [step("set_storage", "shop", text="price", value="1"), step("set_storage", "cart", text="a", value="b")]
    visit = await take(SHOP, *steps)
    assert visit.statuses == ["ok"] * 4 + ["missed"] * 2
    assert "stock" in visit.results[4].detail
    assert visit.results[5].detail == 'localStorage has no key "cart"; its keys are "shop"'
    assert (await take(SHOP)).lines == ("Stock 5",)


async def test_goto_loads_a_path_of_the_app_and_of_nothing_else(take):
    visit = await take(page("<p>Home</p>", admin_html="<p>Admin</p>"), step("goto", value="/admin.html"))
    assert visit.lines == ("[address /admin.html]", "Admin")
    for address in ("//example.invalid/", "https://example.invalid/", "admin", "/\\example.invalid"):
        with pytest.raises(ValueError, match="a path within the app"):
            step("goto", value=address)
