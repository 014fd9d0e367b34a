import pytest

from appjudge import InputError, read_app
from appjudge.tasks.readers.documents import decode, read_text
from tests.tasks.corpus import LAYOUTS, OTHER, UNICODE, WESTERN, files


@pytest.fixture
def read(tmp_path, caplog):
    def save_and_read(data):
        caplog.clear()
        (tmp_path / "file.txt").write_bytes(data)
        return read_text(tmp_path / "file.txt")

    return save_and_read


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["no mark", "byte-order mark"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_form_of_unicode_is_read_with_no_warning(read, caplog, encoding, mark):
    for text in files(UNICODE):
        assert read((mark + text).encode(encoding)) == text
        assert not caplog.messages


@pytest.mark.parametrize(
    "text",
    [
        '<meta charset="windows-1252"><p>café',
        '<meta charset="gbk"><p>计数器',
        '<?xml version="1.0" encoding="utf-16"?><p>café</p>',
        "UTF-7 would decode +AGEAYgBj- and HZ would decode ~{<:Ky~}",
        "ID3,BM,MZ\né,é,é\n",
        "Mojibake may be the subject: cafÃ©",
        "\x1b[31mA coloured log line: é\x1b[0m",
        "a,b\n" * 100_000 + "é",
        "",
    ],
    ids=lambda text: text[:20],
)
def test_valid_utf_8_is_read_as_utf_8_whatever_it_resembles_or_declares(read, caplog, text):
    assert read(text.encode()) == text
    assert not caplog.messages


def test_utf_8_that_is_cut_off_within_a_character_loses_only_that_character():
    for text in files(text for text in UNICODE if not text.isascii()):
        assert decode(f"{text}茶".encode()[:-1], "replace") == f"{text}\ufffd"


def test_windows_1252_is_read_with_a_warning(read, caplog):
    for text in files([*WESTERN, '<meta charset="iso-8859-1">“café”']):
        assert read(text.encode("cp1252")) == text
        assert "read as Windows-1252" in caplog.text


@pytest.mark.parametrize("encoding", ["gbk", "big5", "cp932", "euc-jp", "cp949", "cp1251", "koi8-r", "cp874"])
def test_a_sentence_in_another_script_and_code_page_is_refused(read, encoding):
    for text in files(OTHER[encoding][-1:]):
        with pytest.raises(InputError, match=r"line \d+: this is not UTF-8.*code page.*Save the file as UTF-8"):
            read(text.encode(encoding))


@pytest.mark.parametrize("encoding", OTHER)
def test_another_code_page_is_never_misread_silently(read, caplog, encoding):
    for text in files(OTHER[encoding]):
        try:
            read(text.encode(encoding))
            message = caplog.text
        except InputError as error:
            message = str(error)
        assert "not UTF-8" in message


def test_a_table_in_mixed_encodings_is_refused_with_the_line(read):
    with pytest.raises(InputError, match="line 3: this is not UTF-8"):
        read("id,prompt\n1,café\n".encode() + "2,café\n".encode("cp1252"))


def test_utf_8_with_one_invalid_byte_loses_only_that_byte():
    for text in files(text for text in UNICODE if not text.isascii()):
        assert decode(text.encode() + b"\x92s", "replace") == f"{text}\ufffds"


def test_a_reply_that_is_read_as_windows_1252_is_named_in_a_warning(tmp_path, caplog):
    (tmp_path / "a.md").write_bytes(LAYOUTS["reply"].format("café").encode("cp1252"))
    assert "café" in read_app(tmp_path / "a.md").files["index.html"].decode()
    assert "a.md: read as Windows-1252" in caplog.text


def test_one_invalid_byte_in_a_chinese_reply_loses_no_words(tmp_path):
    (tmp_path / "a.md").write_bytes(b"\xff" + LAYOUTS["reply"].format(OTHER["gbk"][-1]).encode())
    assert OTHER["gbk"][-1] in read_app(tmp_path / "a.md").files["index.html"].decode()
