import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.text.secrets import mask_secrets


@pytest.mark.parametrize(
    "table",
    [
        "| user | **Password** | note |\n| --- | --- | --- |\n| admin | «Hunter2xy9!» | |\n| ann | «sunshine» | old |",
        "| 系统 | 密碼 |\n|:--|:--|\n| 路由器 | «88776655» |\n| 邮箱 | |",
        'Accounts\r\n\r\nname,url,password\r\n"Bank, old",,"«a,b9X!q»"\r\n,,\r\n,x,«Zx81-kite»',
        "api_key;host\n«f3a9c1d07b»;db-1",
        "name, password, city\nAnn, «Zx81-kite», Oslo",
        "\tpin\nlocker\t«4821»",
        # These hold none.
        "| Token | Meaning |\n| --- | --- |\n| plus | addition |",
        "| Service | Password |\n| --- | --- |\n| VPN | required |\n| Mail | ask Mira |\n| CI | $CI_PASSWORD |",
        "| Key | Value |\n| --- | --- |\n| port2 | 8080 |",
        "It takes a name, password\nand a colour, green",
        'client = Client(\n    api_key,\n    model="m-2",\n)',
        "def login(user, password\nf(a1, b2=3)",
        "| 系统 | 密码 |\n| 邮箱 | 问行政要 |\n| `stale` | `none` |",
        "name,password\n\none\ntwo\nthree\nfour\nred,green",
    ],
)
def test_a_column_is_masked_by_its_heading(table):
    parts = table.replace("»", "«").split("«")
    assert mask_secrets("".join(parts)) == "[secret]".join(parts[::2])


@given(st.lists(st.text('ab ,;"', max_size=5), min_size=4, max_size=4), st.integers(0, 4), st.sampled_from(",;\t"))
def test_the_column_is_found_whatever_its_neighbours_hold(others, place, separator):
    rows = [[*row[:place], cell, *row[place:]] for row, cell in (("wxyz", "password"), (others, "Zx81-kite"))]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
    assert mask_secrets(file.getvalue()) == file.getvalue().replace("Zx81-kite", "[secret]")


@pytest.mark.parametrize(
    "text", ["问题解决了：删除了config包下的SessionRenewalFilter", "removed the old PaymentRetryHandler"]
)
def test_the_name_of_a_class_is_no_secret(text):
    assert mask_secrets(text) == text
    assert "PaymentRetryHandler" not in mask_secrets("the password is PaymentRetryHandler")
