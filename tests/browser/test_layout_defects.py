"""The detector of layout defects reports each deliberate defect, and nothing else."""

from tests.browser.layout_defects import find_layout_defects

TICK = '<text transform="translate({} 20) rotate(45)">{}</text>'
DEFECTS = {
    '<div style="width: 30px; overflow: hidden">Accuracy</div>': ['"Accuracy" is clipped by <div >'],
    '<div style="height: 8px; overflow: hidden">Short</div>': ['"Short" is clipped by <div >'],
    '<svg width="30"><text y="20">Pressure</text></svg>': ['"Pressure" is clipped by <svg >'],
    '<input type="text" style="width: 20px" value="123456">': ['"123456" is clipped by its input'],
    '<button id="run">Run</button><div id="toast" style="position: fixed; inset: 0; background: white"></div>': [
        '"Run" is covered by <div toast>',
        "<button run> is covered by <div toast>",
    ],
    f"<svg>{TICK.format(20, 'First')}{TICK.format(26, 'Second')}</svg>": ['"Second" overlaps "First"'],
    '<div style="width: 2000px; height: 9px"></div>': ["<html > scrolls sideways"],
    f"<svg>{TICK.format(20, 'Rotated label')}{TICK.format(45, 'Its neighbor')}</svg>": [],
    '<div style="width: 30px; overflow: hidden; text-overflow: ellipsis">Accuracy</div>': [],
    '<div style="height: 20px; overflow: hidden auto">One<br>Two<br>Three</div>Below': [],
}


def test_detector_reports_exactly_the_deliberate_defects(page):
    for markup, expected in DEFECTS.items():
        page.set_content(f"<!doctype html>{markup}")
        assert find_layout_defects(page, timeout=0) == expected
