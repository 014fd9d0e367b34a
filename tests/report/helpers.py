from playwright.async_api import expect

from appjudge.browser import scripts

MARKUP = '</script></template><img src=x onerror="window.ran = 1"><b id=injected>{{ 7 * 7 }}</b>'


async def matches(tab):
    return await tab.locator("a.cell:not(.faded)").evaluate_all("links => links.map(link => link.ariaLabel)")


async def faults_in(tab, view):
    """Open a view with everything unfolded. Returns axe's violations, and the width of the page."""
    if not await tab.evaluate("'axe' in window"):
        await tab.evaluate(scripts.read("vendor/axe.min.js"))
    await tab.evaluate("view => location.hash = view", view)
    await expect(tab.locator(f"#view-{view.partition('/')[0]} h2")).to_be_visible()
    await tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    violations = await tab.evaluate(
        "axe.run().then(found => found.violations.map(each => [each.id, each.nodes[0].html]))"
    )
    return violations, await tab.evaluate("document.documentElement.scrollWidth")
