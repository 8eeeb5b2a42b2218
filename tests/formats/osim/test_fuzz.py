"""Any damaged model file gives a model that can be saved, or an `InputError`.

By default there are a few hundred seeded cases. BRACHIA_FUZZ_SECONDS=600 runs for ten minutes, and
adds the real models to the seeds. A failure names its case, which can be run again.
"""

import itertools
import os
import random
import time
from copy import deepcopy

from lxml import etree
from support.data import DATA
from support.osim_text import model_file, old_model
from support.specimen import specimen

import brachia as br
from brachia.formats.xml import parse_xml

SECONDS = float(os.environ.get("BRACHIA_FUZZ_SECONDS", 0))
QUICK_CASES = 300

TEXTS = [
    *("", " ", "nan", "inf", "-Inf", "1e999", "1e-320", "-1", "0", "0 0 0", "1 2", "9" * 5000),
    *("true", "false", ".", "..", "/", "../..", "/ground", "ground", "a b", "é", "٣", "(1,2,3)"),
]
BYTES = [b"<!--", b"&", b"\xff", b"<x:y/>", b"]]>", b' xmlns="x" ']


def damage_tree(root, chance):
    elements = list(root.iter())
    for _ in range(chance.choice([1, 1, 2, 5])):
        element, other = chance.choice(elements), chance.choice(elements)
        match chance.randrange(8):
            case 0 | 1:
                element.text = chance.choice([*TEXTS, *[other.text] * 10])
            case 2 if element.getparent() is not None:
                element.getparent().remove(element)
            case 3:
                element.tag = other.tag
            case 4:
                key = chance.choice(["name", "name", "name", "Version", "file"])
                element.set(key, chance.choice([*TEXTS, other.get("name", "")]))
            case 5:
                element.insert(0, deepcopy(other))
            case 6 if element.getparent() is not None:
                element.addnext(deepcopy(element))
            case 7:
                root.set("Version", chance.choice(["10901", "30000", "30516", "40000"]))


def damaged(seed, chance):
    root = deepcopy(seed)
    damage_tree(root, chance)
    data = bytearray(etree.tostring(root))
    if chance.random() < 0.1:
        at = chance.randrange(len(data))
        data[at : at + chance.randrange(9)] = chance.choice(BYTES)
    return data


def test_damaged_models(tmp_path):
    specimen().save(tmp_path / "specimen.osim")
    files = [tmp_path / "specimen.osim", model_file(tmp_path, old_model(), 30000)]
    if SECONDS:
        files = files * 50 + sorted(DATA.glob("**/*.osim"))
    seeds = [parse_xml(file) for file in files]
    stop, read = time.monotonic() + SECONDS, 0
    for case in itertools.count():
        if case >= QUICK_CASES and time.monotonic() > stop:
            break
        chance = random.Random(case)
        (tmp_path / "case.osim").write_bytes(damaged(chance.choice(seeds), chance))
        try:
            br.load_model(tmp_path / "case.osim").save(tmp_path / "saved.osim")
            read += 1
        except br.InputError:
            pass
        except Exception as error:
            error.add_note(f"case {case}")
            raise
    print(f"{case} cases, of which {read} were models")
    assert 0.2 < read / case < 0.9
