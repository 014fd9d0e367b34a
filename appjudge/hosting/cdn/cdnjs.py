"""How cdnjs's libraries differ from their npm packages: in name, in version and in layout.

Most differ only by capitals or a `.js`, and keep their files in a usual folder. The exceptions here
follow the `autoupdate` entries of github.com/cdnjs/packages.
"""

import re

_USUAL_FOLDERS = ("dist", "", "build", "lib", "min", "dist/umd", "umd")

_PACKAGES = {
    "ace": ("ace-builds",),
    "angularjs": ("angular",),
    "babel-standalone": ("@babel/standalone", "babel-standalone"),
    "bodymovin": ("lottie-web",),
    "chessboard-js": ("@chrisoakman/chessboardjs",),
    "dat-gui": ("dat.gui",),
    "filesaver.js": ("file-saver",),
    "font-awesome": ("@fortawesome/fontawesome-free", "font-awesome"),
    "hammer.js": ("hammerjs",),
    "highlight.js": ("@highlightjs/cdn-assets",),
    "interact.js": ("interactjs",),
    "jqueryui": ("jquery-ui-dist", "jquery-ui"),
    "jsdiff": ("diff",),
    "limonte-sweetalert2": ("sweetalert2",),
    "materialize": ("materialize-css",),
    "normalize": ("normalize.css",),
    "p5.js": ("p5",),
    "pdf.js": ("pdfjs-dist",),
    "popper.js": ("@popperjs/core", "popper.js"),
    "prism": ("prismjs",),
    "snap.svg": ("snapsvg",),
    "socket.io": ("socket.io-client",),
    "sortable": ("sortablejs",),
    "svg.js": ("@svgdotjs/svg.js", "svg.js"),
    "tensorflow": ("@tensorflow/tfjs",),
    "three.js": ("three",),
    "threejs": ("three",),
    "tween.js": ("@tweenjs/tween.js",),
    "twitter-bootstrap": ("bootstrap",),
}

_FOLDERS = {
    "ace": ("src-min",),
    "animejs": ("lib", "dist/bundles", ""),
    "bodymovin": ("build/player",),
    "jsxgraph": ("distrib",),
    "lottie-web": ("build/player",),
    "luxon": ("build/global",),
    "mathjs": ("lib/browser", "dist"),
    "moment-timezone": ("builds", ""),
    "p5.js": ("lib", ""),
    "pdf.js": ("build", "web"),
    "remixicon": ("fonts", ""),
    "slick-carousel": ("slick",),
    "three.js": ("build",),
}

# From these versions on, cdnjs has exactly those folders of the package. So it has none of three's examples.
_COPIED_SINCE = {"mathjs": (4,), "p5.js": (1,), "three.js": (0, 100)}


def packages(name: str) -> tuple[str, ...]:
    name = name.lower()
    return _PACKAGES.get(name) or tuple(dict.fromkeys((name, name.removesuffix(".js"))))


def npm_version(version: str) -> str:
    """three's `r128`, which is also written `128`, is 0.128.0."""
    release = re.fullmatch(r"r(\d+)|(9\d|1\d\d)", version)
    return f"0.{release[1] or release[2]}.0" if release else version


def layout(name: str, version: str) -> tuple[tuple[str, ...], bool]:
    """The folders of the package that cdnjs may have copied, and whether it is known to hold nothing else."""
    numbers = tuple(map(int, re.findall(r"\d{1,9}", version)))
    complete = name in _COPIED_SINCE and numbers >= _COPIED_SINCE[name]
    folders = _FOLDERS.get(name.lower(), ())
    return folders if complete else (*folders, *_USUAL_FOLDERS), complete
