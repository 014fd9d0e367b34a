"""An app's own names can hide the browser's. What is seen of the app must not depend on them."""

FIELDS = """labels matches contains children role style title id name type value hidden disabled checked control options dir
dataset remove focus click length elements action method target slot attributes alt href form draggable required submit
className tagName nodeName nodeType firstChild parentNode localName"""
CLASSES = """Node Element Document Event File Animation Request Response Text Range Selection Option Image Map Set Blob
Comment History Location Storage Worker Notification Symbol"""
VARIABLES = (
    "innerWidth innerHeight scrollX scrollY origin history performance navigator screen name status parent URL CSS"
)

PAGE = """<!doctype html><html lang=en><title>Book</title><main><h1>Book</h1>
<form onsubmit="event.preventDefault(); out.textContent = 'Booked for ' + adults.value"><h2>Guests</h2>
<label>Adults</label><input id=adults> <input type=range><input type=range> <input type=checkbox><span>Pets</span>
<button type=button onclick="out.textContent = 'Cleared'">✕</button><div onclick="out.textContent = 'Gone'">Go</div>
<input type=file aria-label=Passport onchange="out.textContent = files[0].name">
<button>Book</button>FIELDS</form><p id=out></p></main><script>SCRIPT</script>"""
STEPS = [
    {"do": "fill", "target": "Adults", "value": "2"},
    {"do": "click", "target": "Pets"},
    {"do": "click", "target": "✕"},
    {"do": "expect", "text": "Cleared"},
    {"do": "click", "target": "Go"},
    {"do": "upload", "target": "Passport", "value": "me.png"},
    {"do": "expect", "text": "me.png"},
    {"do": "click", "target": "Book", "near": "Guests"},
    {"do": "expect", "text": "Booked for 2"},
    {"do": "expect", "target": "Guests", "text": "Adults"},
]
TASK = {"id": "t", "prompt": "p", "checkpoints": [{"id": "c", "dimension": "dynamic", "text": "Books", "steps": STEPS}]}


def app(fields=(), script=""):
    hidden = "".join(f"<input type=hidden name={each}>" for each in fields)
    return PAGE.replace("FIELDS", hidden).replace("SCRIPT", script)


def declared(pattern, names):
    return "".join(pattern.replace("NAME", each) for each in names.split())


def what_was_seen(evidence):
    steps = [(each.step, each.status, each.changes) for trial in evidence.exploration.trials for each in trial.steps]
    return steps, {each.name: each.passed for each in evidence.checks}


async def test_the_evidence_is_that_of_the_same_app_without_them(judged):
    plain, checkpoints, _ = await judged(app(), TASK)
    assert checkpoints["c"].verdict == "yes"
    steps, checks = what_was_seen(plain)
    script = declared("class NAME {}", CLASSES) + declared("const NAME = -400;", VARIABLES)
    assert what_was_seen((await judged(app(script=script), TASK))[0]) == (steps, checks)

    # A function replaces the window's property too. axe-core cannot cope with that, and says so.
    evidence, *_ = await judged(app(FIELDS.split(), declared("function NAME() {}", CLASSES)), TASK)
    assert what_was_seen(evidence) == (steps, checks | {"accessibility": None})
