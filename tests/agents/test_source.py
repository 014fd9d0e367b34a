from appjudge.agents.source import source_listing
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
