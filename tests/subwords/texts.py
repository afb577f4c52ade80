"""The texts on which lmprep and the oracles must agree."""

import base64
import json
import random

PROSE = [
    "It's 1984, and they've said we'll pay $12,345.67 -- I'M SURE HE'D KNOW. 'Tis o'clock's 's 'ſ 'Re.",
    "Der Bär fuhr über die Straße; à côté, l'œuvre coûte 10 €. Cafe\u0301 A\u030a \u212b ﬁn ½ x² Ⅷ",
    "Утром кошка спала на окне, а вечером ушла. Το πρωί η γάτα κοιμόταν στο παράθυρο.",
    "今天早上猫在窗台上睡觉，晚上就出去了。今朝、猫は窓辺で寝ていました。"
    "\u3000오늘 아침 고양이는 잤다. \u1112\u1161\u11ab",
    "نامت القطة عند النافذة ١٢٣٤. החתול ישן. बिल्ली खिड़की पर सो रही थी। แมวนอนอยู่ริมหน้าต่าง ๑๒๓๔๕",
    "👩\u200d👩\u200d👧 🇸🇪 ok👍🏽!\u00a0\u00a0no\u2003 \u2028x\u0085y\u180ez\x1c\x00\x04\x7f\ufeff\U000f0000",
    'def f(x):\n\tif x <= 0:\r\n\t\treturn {"a": [1, 2]};\n\n    \n        y = x ** 2  # done\n\n\n',
    "<|endoftext|>a <mask> b<s></s> <|pad|>  \n c<|end|><|endoftext| <unk> cafe\u0301s    " + " " * 30 + ".",
    "",
    " ",
    "\n",
    "\0" * 16,
]

# What the patterns tell apart, in each size of character.
ATOMS = [
    *"astdmrevlSTDMREVLſ'''   \n\n\r\t\x0b\x1c.,!-<>|0123456789",
    *"é\u0301\u0323яß²٣\u00a0\u0085«猫、\u3000\u2003\u180e한\u1161𝒜𝟙😀\U00010d50\U00011de0\U00011f00\u0897",
    *[
        "'re",
        "'ll",
        "'ve",
        " the",
        "ing",
        "    ",
        "\r\n",
        "<|endoftext|>",
        "<mask>",
        "<|pad|>",
        "<|end|>",
        "</s>",
    ],
]


def random_strings(count: int, seed: int = 1) -> list[str]:
    rng = random.Random(seed)
    strings = []
    for _ in range(count):
        atoms = rng.choices(ATOMS, k=rng.choice([2, 4, 8, 60]))
        runs = [
            atom * rng.choice([1] * 12 + [2, 3, 4, 70]) for atom in rng.choices(atoms, k=rng.randrange(40))
        ]
        strings.append("".join(runs))
    return strings


def long_pieces(size: int) -> list[str]:
    rng = random.Random(2)
    letters = "".join(rng.choices("etaoinshr", k=size))
    return [
        base64.b64encode(rng.randbytes(size)).decode(),
        letters,
        "e" * size,
        "猫" * size,
        " " * size,
        "7" * size,
    ]


def every_scalar() -> list[str]:
    """Each beside a letter, a digit, a space, an apostrophe and a combining mark."""
    scalars = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
    settings = [f"a{c}1{c} {c}{c}'{c}e\n{c}\u0334" for c in scalars]
    return [" ".join(settings[at : at + 64]) for at in range(0, len(settings), 64)]


def ordinary_texts() -> list[str]:
    """Those whose ids are recorded. The first are recorded in full, and the rest as a digest."""
    return PROSE + random_strings(1500) + long_pieces(3000)


def with_halves(sequences: list[list[int]]) -> list[list[int]]:
    """What is decoded. A second half may begin within a word or a character."""
    return sequences[:300] + [ids[len(ids) // 2 :] for ids in sequences[:300]]


def as_jsonl(texts: list[str] | list[list[str]], ascii_only: bool = False) -> str:
    return "".join(json.dumps({"text": text}, ensure_ascii=ascii_only) + "\n" for text in texts)
