import pytest

from brachia import InputError
from brachia.formats import xml


def parsed(data):
    return xml.parse_xml_bytes(data, "sample.xml")


@pytest.mark.parametrize(
    "data",
    [
        b'\xef\xbb\xbf<?xml version="1.0" encoding="UTF-8"?><a><b>1</b></a>',
        b'\r\n <?xml version="1.0" encoding="utf-16"?>\r\n<a><b>1</b></a>',
        b"<a><!-- ---- caf\xe9 -- --><b>1</b></a>",
        b"<a><c>Delp & Loan \x96\x0c</c><b>1</b></a>",
        b"<a><b><!-- one -->1</b></a></OpenSimDocument>",
        b"<a><b><![CDATA[1]]></b></a>\0\0",
    ],
)
def test_what_opensim_lets_pass_is_read(data):
    assert parsed(data).findtext("b") == "1"


def test_entities_are_refused(tmp_path):
    (tmp_path / "other.txt").write_text("text")
    for value in ('"text"', f'SYSTEM "{(tmp_path / "other.txt").as_uri()}"'):
        with pytest.raises(InputError, match="entities"):
            parsed(f"<!DOCTYPE a [<!ENTITY e {value}>]><a>&e;</a>".encode())


def test_an_error_gives_the_files_own_line():
    with pytest.raises(InputError, match=r"sample.xml is not valid XML.*line 4"):
        parsed(b"<a>\n<!--\n-->\n<b></a>")


@pytest.mark.parametrize("depth", [xml.MOST_DEPTH + 1, 100_000])
def test_depth_is_limited(depth):
    assert parsed(b"<a>" * xml.MOST_DEPTH + b"</a>" * xml.MOST_DEPTH).tag == "a"
    with pytest.raises(InputError, match=r"deep|depth"):
        parsed(b"<a>" * depth + b"</a>" * depth)


def test_size_is_limited(tmp_path):
    with (tmp_path / "large.xml").open("wb") as file:
        file.truncate(xml.MOST_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        xml.parse_xml(tmp_path / "large.xml")


def test_the_number_of_tags_is_limited():
    with pytest.raises(InputError, match="XML tags"):
        parsed(b"<a>" + b"<b/>" * xml.MOST_TAGS + b"</a>")


def test_a_missing_file_or_a_folder_is_bad_input(tmp_path):
    for path in (tmp_path / "absent.xml", tmp_path):
        with pytest.raises(InputError, match="cannot read"):
            xml.parse_xml(path)
