import io

import openpyxl

from appjudge.browser.samples import pdf, workbook
from tests.helpers import step

IMPORTER = """<input id=secret type=file hidden><button onclick="secret.click()">Import</button>
<label>Attach <input type=file accept=.csv style="display: none"></label><button onclick="onTheFly()">Browse</button>
<button onclick="showOpenFilePicker().then(([handle]) => handle.getFile()).then(show)">Open</button>
<div id=zone style="padding: 30px">Drop here</div><button>Dead</button><input type=file aria-label=Locked disabled><p id=out></p><script>
const show = async (file) => (out.textContent = `Read ${file.name} ${file.type} ${(await file.text()).slice(0, 5)}`);
onchange = (event) => show(event.target.files[0]);
const onTheFly = () => Object.assign(document.createElement("input"), { type: "file", onchange }).click();
zone.ondragover = () => false;
zone.ondrop = (event) => event.dataTransfer.items[0].webkitGetAsEntry().file(show);
</script>"""


async def test_upload_reaches_every_way_of_taking_a_file(take):
    targets = ["Import", "css=#secret", "Attach", "Browse", "Open", "Drop here"]
    steps = []
    for number, target in enumerate(targets):
        steps += [step("upload", target, value="a.txt", text=f"n{number}")]
        steps += [step("expect", text=f"Read a.txt text/plain n{number}")]
    steps += [step("upload", "Import", value="a.pdf"), step("expect", text="application/pdf %PDF-")]
    steps += [step("upload", "Import", value="a.xlsx", text="a"), step("expect", text="spreadsheetml.sheet PK")]
    visit = await take(IMPORTER, *steps)
    assert set(visit.statuses) == {"ok"}, [result.detail for result in visit.results]
    assert "suggests only .csv" in visit.results[4].detail


async def test_an_upload_that_fails_says_whose_fault_it_is(take):
    steps = [step("upload", "Dead", value="a.txt"), step("upload", "Locked", value="a.txt")]
    steps += [step("upload", "Import", value="a.docx", text="Hi"), step("upload", "Import", value="a.pdf", text="番茄")]
    assert (await take(IMPORTER, *steps)).statuses == ["missed", "missed", "fault", "fault"]


def test_a_workbook_holds_numbers_as_numbers():
    sheet = openpyxl.load_workbook(io.BytesIO(workbook('Name,Code,Sum\n"Lee, Jo",007,-1.5\n,3,nan'))).active
    assert list(sheet.values) == [("Name", "Code", "Sum"), ("Lee, Jo", "007", -1.5), (None, 3, "nan")]


def test_a_long_pdf_has_several_pages():
    assert b"/Count 3 " in pdf("A line\n" * 100)
