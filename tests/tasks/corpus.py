"""Short texts as people write them in task files, tables and replies, for the tests of decoding."""

# ruff: noqa: RUF001

WESTERN = [
    "A café menu", "café", "Résumé builder", "A naïve Bayes demo", "Split a bill of £40", "£5", "It costs 5 €", "€20 a month",
    "Show the user’s name", "A “to do” list", "A timer – with laps", "A timer — with laps", "Loading…", "Convert 20 °C",
    "© 2025 Acme", "Acme™ shop", "A 3×3 grid", "Add ½ cup", "Area in m²", "10 ± 2", "5 µm", "• one • two", "10\xa0kg", "¥500",
    "José", "Zoë", "Müller", "Björn", "François", "São Paulo", "Pokémon cards", "jalapeño",
    "Créer une liste de tâches", "Une application météo à thème sombre", "Un cœur qui bat, où l’on clique",
    "Crée un générateur de mots de passe avec un bouton « Copier » et une durée réglable",
    "Zähler", "Größe ändern", "Eine Übersicht für Einkäufe", "Straße", "Ein „schöner“ Rechner",
    "Erstelle einen Taschenrechner mit großen Schaltflächen, der frühere Einträge löschen kann",
    "Año nuevo", "¿Cuántos días faltan?", "¡Añade una canción!", "Una aplicación del tiempo",
    "Crea una página que muestre el número de días hasta el próximo cumpleaños",
    "Uma aplicação de gestão de orçamento", "Não", "Una lista delle attività", "Perché è così",
    "En app för väder på svenska", "En indkøbsliste med æbler", "Sää tänään", "Een financiële rekenmachine",
]  # fmt: skip

_CHINESE = ["计数器", "一个待办事项列表", "做一个番茄钟，可以开始、暂停和重置，并显示剩余时间"]
_JAPANESE = ["電卓", "やることリスト", "開始と停止のボタンがあるタイマーを作ってください"]
_RUSSIAN = ["Счётчик", "Список дел", "Сделай таймер с кнопками запуска, паузы и сброса"]
OTHER = {
    "gbk": _CHINESE,
    "big5": ["計數器", "一個待辦事項列表", "做一個番茄鐘，可以開始、暫停和重置，並顯示剩餘時間"],
    "cp932": _JAPANESE,
    "euc-jp": _JAPANESE,
    "cp949": ["계산기", "할 일 목록", "시작과 정지 버튼이 있는 타이머를 만들어 주세요"],
    "cp1251": _RUSSIAN,
    "koi8-r": _RUSSIAN,
    "cp866": _RUSSIAN,
    "cp1250": ["Lista zadań", "Zrób stronę z listą zakupów, którą można łatwo zmieniać", "Vytvoř počítadlo kroků"],
    "cp1253": ["Μετρητής", "Φτιάξε μια λίστα εργασιών"],
    "cp1254": ["Yapılacaklar listesi", "Başlat ve durdur düğmeleri olan bir zamanlayıcı"],
    "cp1255": ["מחשבון", "רשימת משימות עם כפתור מחיקה"],
    "cp1256": ["آلة حاسبة", "قائمة مهام مع زر للحذف"],
    "cp874": ["เครื่องคิดเลข", "รายการสิ่งที่ต้องทำ"],
    "mac-roman": ["A café menu", "Créer une liste de tâches", "Größe ändern"],
    "cp850": ["A café menu", "Eine Übersicht für Einkäufe"],
}
UNICODE = [
    "A counter",
    "A 🍅 timer",
    "Done ✓",
    *WESTERN,
    *dict.fromkeys(text for each in OTHER.values() for text in each),
]

LAYOUTS = {
    "csv": "id,prompt\n1,{}\n",
    "scores": "system;task;score\n" + "".join(f"alpha;t{number};0,5\n" for number in range(30)) + "{};t1;1\n",
    "jsonl": '{{"id": "1", "prompt": "{}"}}\n',
    "yaml": "- id: first\n  prompt: A page with a button that adds one to a number.\n- id: second\n  prompt: {}\n",
    "reply": "Here is the page.\n\n```html\n<!doctype html>\n<html><body><h1>{}</h1></body></html>\n```\n",
}


def files(texts):
    return [layout.format(text) for text in texts for layout in LAYOUTS.values()]
