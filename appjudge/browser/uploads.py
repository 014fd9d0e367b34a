"""The `upload` step."""

import base64

from appjudge.browser.elements import Element
from appjudge.browser.mouse import click_at
from appjudge.browser.observations import Interrupted
from appjudge.browser.page import MOMENT, Page
from appjudge.browser.samples import make_file
from appjudge.browser.targets import aim, find
from appjudge.browser.widgets import related
from appjudge.tasks.step import Target, parse_point


async def upload(page: Page, target: Target, name: str, text: str | None) -> str:
    kind, content = await make_file(page, name, text)
    element = None if parse_point(target.name) else await find(page, target, "file")
    await page.each("offerFile", name, kind, base64.b64encode(content).decode())
    try:
        remark = await _give_file(page, target, element)
    except Interrupted:
        await page.each("withdrawFile")
        raise
    await page.each("withdrawFile")
    return remark


async def _give_file(page: Page, target: Target, element: Element | None) -> str:
    field = element and await related(element, "fileInputOf")
    if element and await (field or element).call("isDisabledInput"):
        raise Interrupted("missed", f"{target} is disabled")
    if field:
        return str(await field.call("giveFile"))
    await click_at(page, (element and (await element.place())[0]) or (await aim(page, target))[0])
    await page.advance(MOMENT)
    if not (remarks := await page.each("answerChooser")):
        await page.settle()
        remarks = await page.each("answerChooser")
    if remarks:
        return str(remarks[0])
    if element and await _drop_on(element):
        return "the file was dropped on it"
    raise Interrupted("missed", f"{target} opens no file chooser, and takes no dropped file")


async def _drop_on(zone: Element) -> bool:
    for event in ("dragenter", "dragover", "dragover"):  # The zone may show an overlay, which then takes the drop.
        accepted = await zone.call("dragFile", event)
        await zone.page.advance(MOMENT)
    await zone.call("dragFile", "drop" if accepted else "dragleave")
    return bool(accepted)
