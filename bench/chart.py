#!/usr/bin/env python3
"""Prints docs/speed.svg: a bar for each row of the first table in docs/performance.md."""

import math
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

PAGE = Path(__file__).absolute().parent.parent / "docs/performance.md"
TABLE_ROW = re.compile(r"^\| \[(?P<job>[^]]+)\]\(#[^)]+\) \| (?P<peer>[^|]+) \| (?P<ratio>[\d.]+)× \|", re.M)
LEFT, BARS, RIGHT, ROW, TOP = 240, 360, 220, 28, 56


@dataclass(frozen=True)
class Bar:
    job: str
    peer: str
    ratio: float


def read_bars(page: str) -> list[Bar]:
    rows = TABLE_ROW.finditer(page.replace("`", ""))
    return [Bar(row["job"], row["peer"], float(row["ratio"])) for row in rows]


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def draw_chart(bars: list[Bar]) -> str:
    decades = math.ceil(math.log10(max(bar.ratio for bar in bars)))
    bottom = TOP + ROW * len(bars)

    def x_of(ratio: float) -> float:
        return LEFT + BARS * math.log10(ratio) / decades

    parts = [
        text(12, 22, "lmprep's speed over the fastest other tool that was measured", 'font-weight="bold"'),
        text(12, 40, "On the same two cores; the scale is logarithmic", 'fill="#555"'),
    ]
    for ratio in (10**power for power in range(decades + 1)):
        parts.append(f'<path d="M{x_of(ratio):.0f} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x_of(ratio), bottom + 16, f"{ratio}×", 'text-anchor="middle" fill="#555"'))
    for row, bar in enumerate(bars):
        y = TOP + ROW * row
        end = x_of(bar.ratio)
        parts.append(f'<path d="M{LEFT} {y + 10}H{end:.0f}" stroke="#1f6feb" stroke-width="18"/>')
        parts.append(text(LEFT - 8, y + 15, bar.job, 'text-anchor="end"'))
        parts.append(text(max(end, LEFT) + 6, y + 15, f"{bar.ratio:g}× {bar.peer}"))
    size = f'width="{LEFT + BARS + RIGHT}" height="{bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>"])


if __name__ == "__main__":
    print(draw_chart(read_bars(PAGE.read_text())))
