import re

import pytest

from portal.charts import Series, chart


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (78, 190, ["80", "100", "120", "140", "160", "180"]),
        (200, 3000, ["200", "500", "1,000", "2,000"]),
    ],
)
def test_a_logarithmic_axis_has_enough_labels_to_read(low, high, labels):
    svg = chart([Series([low, high], [0, 1])], title="", x_label="", y_label="", log_x=True)
    assert re.findall(r'"middle">([\d,.]+)<', svg) == labels
