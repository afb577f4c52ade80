"""A bar chart of times, as SVG."""

import math
from html import escape

LEFT, BARS, RIGHT, ROW, TOP = 150, 440, 150, 30, 58


def draw_chart(seconds: dict[str, float], title: str, subtitle: str) -> str:
    """The first entry is the one that the others are compared with. The scale is logarithmic."""
    ours = next(iter(seconds))
    low = math.floor(math.log10(min(seconds.values())))
    high = max(math.ceil(math.log10(max(seconds.values()))), low + 1)
    bottom = TOP + ROW * len(seconds)

    def x_of(time: float) -> float:
        return LEFT + BARS * (math.log10(time) - low) / (high - low)

    def text(x: float, y: float, content: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'

    parts = [
        text(12, 22, title, 'font-weight="bold"'),
        text(12, 40, f"Best wall time, log scale; {subtitle}", 'fill="#555"'),
    ]
    for time in (10.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x_of(time):.0f} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x_of(time), bottom + 16, f"{time:g} s", 'text-anchor="middle" fill="#555"'))
    for row, (name, time) in enumerate(sorted(seconds.items(), key=lambda entry: entry[1])):
        y = TOP + ROW * row
        ratio = time / seconds[ours]
        colour = "#1f6feb" if name == ours else "#9aa4af"
        note = "" if name == ours else f" ({ratio:.{0 if ratio >= 100 else 1}f}x)"
        parts.append(
            f'<rect x="{LEFT}" y="{y}" width="{x_of(time) - LEFT:.0f}" height="{ROW - 10}" fill="{colour}"/>'
        )
        parts.append(text(LEFT - 8, y + 15, name, 'text-anchor="end"'))
        parts.append(text(x_of(time) + 6, y + 15, f"{time:.{0 if time >= 100 else 2}f} s{note}"))
    size = f'width="{LEFT + BARS + RIGHT}" height="{bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
