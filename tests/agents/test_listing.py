import json
import re

from appjudge.agents.code_review.listing import own_files, source_listing
from tests.hosting.projects.examples import app_of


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


KIT = {"components.json": "{}", "package.json": '{"devDependencies": {"tailwindcss": "3", "vite": "6"}}'}


def test_a_kit_component_is_shown_where_it_does_more_than_pass_its_props_on():
    parts = {
        "Plain": '<div className={cn("p-4 bg-card", className)} {...props} />',
        "Capped": "<input {...props} maxLength={3} />",
        "Deaf": "<button />",
        "Unseen": '<div className={cn("p-4 opacity-0", className)} {...props} />',
        "Red": '<div className={cn("p-4 bg-red-500", className)} {...props} />',
        "Spare": "<input {...props} maxLength={9} />",
    }
    files = KIT | {
        "src/App.tsx": "import { Plain, Capped, Deaf, Unseen, Red } from './components/ui/parts'",
        "src/components/ui/parts.tsx": "\n".join(
            f"export const {name} = ({{ className, ...props }}) => {code};" for name, code in parts.items()
        ),
        "src/lib/utils.ts": "export const cn = (...all) => twMerge(clsx(all));\nexport const tax = (n) => n * 2;",
    }
    listing, has_all_code = source_listing(app_of(files))
    assert re.findall(r"(\d)\|export const (\w+)", listing) == [
        ("2", "Capped"), ("3", "Deaf"), ("4", "Unseen"), ("5", "Red"), ("2", "tax"),
    ]  # fmt: skip
    assert ('"opacity-0"' in listing, '"bg-red-500"' in listing, "p-4" in listing) == (True, True, False)
    assert has_all_code


def test_boilerplate_is_left_out_and_announced_but_behaviour_and_colours_stay():
    manifest = {"dependencies": {"dayjs": "1", "never-used": "1"}, "devDependencies": {"tailwindcss": "3"}}
    files = {
        "package.json": json.dumps(manifest, indent=1),
        "index.html": '<script type="module" src="/src/App.tsx"></script>',
        "README.md": "# React + Vite\nHow to lint.",
        "docs/README.md": "Log in as ada.",
        "src/App.css": ".logo {}",
        "src/index.css": ":root {\n--primary: 1 2% 3%;\n--sidebar-ring: 0 0% 0%;\n}",
        "src/App.tsx": """import 'dayjs'; import './index.css'; find('.mt-2')
            <p className="px-4 mt-2 rounded-lg hidden md:block h-0 pointer-events-none text-primary">
            </p>
            <b className="gap-2" /><i className={on ? "p-1" : "p-2"} />""",
    }
    listing, _ = source_listing(app_of(files))
    assert '2|<p className="mt-2 hidden md:block h-0 pointer-events-none text-primary"> </p>\n4|<b /><i' in listing
    assert all(text in listing for text in ('on ? "p-1"', '"dayjs"', "--primary", "Log in as ada", "App.css"))
    assert not any(text in listing for text in ("never-used", "sidebar", ".logo", "How to lint"))
    assert all(text in listing.partition("\n")[0] for text in ("dependencies", "Tailwind classes", "CSS variables"))
    assert own_files(app_of(files))["src/App.tsx"] == files["src/App.tsx"].split("\n")


def test_a_long_import_is_one_line_and_link_previews_are_left_out_and_announced():
    files = {
        "package.json": "{}",
        "index.html": '<meta property="og:title" content="Shop" />\n<script type="module" src="/src/App.tsx"></script>',
        "src/App.tsx": "import {\n  Bell,\n  Star,\n} from 'lucide-react'\nconst rate = 5",
    }
    listing, _ = source_listing(app_of(files))
    assert "1|import { Bell, Star, } from 'lucide-react'\n5|const rate = 5" in listing
    assert ("og:title" in listing, "link previews" in listing.partition("\n")[0]) == (False, True)
