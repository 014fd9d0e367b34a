from appjudge.agents.listing import source_listing
from tests.browser.projects.examples import app_of


def test_a_listing_leaves_out_only_the_kit_components_that_nothing_uses():
    files = {
        "src/App.tsx": "import { Dialog } from '@/components/ui/dialog'",
        "src/components/ui/dialog.tsx": "import { Button } from './button'",
        "src/components/ui/button.tsx": "the button's code",
        "src/components/ui/carousel.tsx": "import './slide'",
        "src/components/ui/slide.tsx": "the slide's code",
    }
    listing, has_all_code = source_listing(app_of(files))
    assert [path for path, code in files.items() if code not in listing] == list(files)[3:]
    assert has_all_code


def test_tooling_stock_components_and_unused_ones_are_named_but_not_shown():
    shown = {
        "src/App.tsx": "import '@/components/Cart'; import '@/components/ui/tabs'; import '@/components/ui/stars'",
        "src/components/Cart.tsx": "import { useTotal } from '../hooks/use-total.ts'",
        "src/hooks/use-total.ts": "the sum",
        "src/components/ui/stars.tsx": "a widget of its own",
        "src/pages/About.tsx": "a router may find this by its place",
    }
    hidden = {
        "src/components/Old.tsx": "an old idea",
        "src/components/ui/tabs.tsx": "import * as Tabs from '@radix-ui/react-tabs'",
        "components.json": '{"style": 1}',
        "bun.lock": "pins",
        "tsconfig.app.json": '{"strict": 1}',
    }
    listing, has_all_code = source_listing(app_of(shown | hidden))
    assert [path for path, code in (shown | hidden).items() if code not in listing] == list(hidden)
    assert all(path.rpartition("/")[2] in listing for path in hidden)
    assert has_all_code


def test_components_that_may_be_loaded_unnamed_are_shown_and_vendored_code_limits_what_can_be_called_missing():
    files = {"main.js": "import.meta.glob('./components/*')", "components/A.js": "widget", "vendor/lib.js": "library"}
    listing, has_all_code = source_listing(app_of(files))
    assert ("widget" in listing, "library" in listing, has_all_code) == (True, False, False)
