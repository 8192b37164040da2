from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devices.balance.driver import Balance
from devices.balance.makes import MAKES
from devices.port import DeviceError
from devices.simulators.balance import simulated_balance
from devices.station.ports import open_balance
from devices.station.rig import BalanceConfig

ASK = {"mt-sics": b"SI\r\n", "and": b"Q\r\n", "ohaus": b"P\r\n", "sbi": b"\x1bP\r\n"}
STABLE = {"mt-sics": "S S {:>10} g", "and": "ST,{:+09}  g", "ohaus": "{:>11} g", "sbi": "{:=+10} g  "}
UNSTABLE = {"mt-sics": "S D {:>10} g", "and": "US,{:+09}  g", "ohaus": "{:>11} g ?", "sbi": "{:=+10}    "}
masses = st.decimals(-9999, 9999, places=3)


@pytest.fixture
def weigh(scripted_wire, clock):
    def tick():
        clock.now_s += 0.01
        return clock.now_s

    def run(make, *replies, unasked=b"", piece_size=64):
        wire = scripted_wire(*((ASK[make].hex(), reply.hex()) for reply in replies), piece_size=piece_size)
        wire.unread = unasked
        return Balance(wire, MAKES[make], clock=tick).read_stable_g(5)

    return run


@pytest.mark.parametrize(
    ("make", "reply", "grams"),
    [
        ("mt-sics", b"S S     123.45 g\r\n", 123.45),
        ("mt-sics", b"S S     -0.256 kg\r\n", -256),
        ("mt-sics", b"S S     1234.5 mg\r\n", 1.2345),
        ("and", b"ST,+00123.45  g\r\n", 123.45),
        ("and", b"\x06\r\nST,+00123,45  g\r", 123.45),
        ("and", b"ST,+00010.00 ct\r\n", 2),
        ("ohaus", b"     123.45 g\r\n", 123.45),
        ("ohaus", b"\r\n     192.08 g   00:00:30 \r\n", 192.08),
        ("ohaus", b"     2.0000 oz    NET\r\n", 56.69904625),
        ("sbi", b"+   123.56 g  \r\n", 123.56),
        ("sbi", b"N     -     3.56 g  \r\n", -3.56),
    ],
)
@pytest.mark.parametrize("piece_size", [1, 64])
def test_a_stable_line_gives_grams(weigh, make, reply, grams, piece_size):
    assert weigh(make, reply, piece_size=piece_size) == grams


@pytest.mark.parametrize(
    ("make", "reply", "words"),
    [
        ("mt-sics", b"S +\r\n", "overloaded"),
        ("mt-sics", b"S -\r\n", "below its range"),
        ("mt-sics", b"ES\r\n", "answered 'ES'"),
        ("mt-sics", b"S S     123.4", "did not answer"),
        ("mt-sics", b"", "did not answer"),
        ("mt-sics", b"ST,+00123.45  g\r\n", "MT-SICS format"),
        ("mt-sics", b"\xfe" * 300, "serial settings"),
        ("and", b"OL,+9999999E+19\r\n", "overloaded"),
        ("and", b"EC,E01\r\n", "EC,E01"),
        ("and", b"QT,+00000123 PC\r\n", "no stable net weight"),
        ("ohaus", b"         12 PCS\r\n", "Set it to grams"),
        ("ohaus", b"     207.80 g TOTAL\r\n", "no stable net weight"),
        ("ohaus", b"Err 8.3\r\n", "Err 8.3"),
        ("sbi", b"Stat        High    \r\n", "overloaded"),
        ("sbi", b"      Low     \r\n", "below its range"),
        ("sbi", b"   ERR 101    \r\n", "ERR 101"),
        ("sbi", b"T     +    20.00 g  \r\n", "no stable net weight"),
        ("sbi", b"+    98.20 %  \r\n", "Set it to grams"),
    ],
)
def test_any_other_line_is_refused_with_its_cause(weigh, make, reply, words):
    with pytest.raises(DeviceError, match=words):
        weigh(make, reply)


def test_it_asks_again_until_the_balance_has_settled(weigh):
    assert weigh("mt-sics", b"S D     101.00 g\r\n", b"S I\r\n", b"S S     123.45 g\r\n") == 123.45
    with pytest.raises(DeviceError, match="did not settle"):
        weigh("sbi", b"+   123.56    \r\n", b"")


def test_neither_an_earlier_line_nor_its_tail_is_taken_for_the_answer(weigh):
    assert weigh("ohaus", b"3.45 g\r\n     200.00 g\r\n", unasked=b"      50.00 g\r\n     12") == 200


@given(st.sampled_from(list(MAKES)), masses)
def test_a_weight_is_read_exactly_if_stable_and_never_if_not(make, mass):
    assert MAKES[make].grams(STABLE[make].format(mass)) == float(mass)
    with pytest.raises(DeviceError, match="did not settle"):
        MAKES[make].grams(UNSTABLE[make].format(mass))


@given(
    st.sampled_from(list(MAKES)),
    masses,
    st.integers(0, 20),
    st.text("?ESD:/\x00\xff", min_size=1, max_size=3),
)
def test_noise_in_a_line_never_changes_its_weight(make, mass, at, noise):
    line = STABLE[make].format(Decimal(mass))
    try:
        grams = MAKES[make].grams(line[:at] + noise + line[at:])
    except DeviceError:
        return
    assert grams == float(mass)


@pytest.mark.parametrize("make", MAKES)
def test_each_driver_reads_its_simulator_and_sends_nothing_else(make):
    with simulated_balance(make) as simulator, open_balance(simulator.config) as balance:
        simulator.load_g, simulator.unsteady_replies = -81.5, 1
        assert balance.read_stable_g(20) == -81.5
        simulator.state = "overload"
        with pytest.raises(DeviceError, match=r"overloaded|Err 8"):
            balance.read_stable_g(20)
    assert simulator.heard == [ASK[make].rstrip()] * 3


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, (1200, 7, "O", 1)), ({"baud": 9600, "framing": "8N2"}, (9600, 8, "N", 2))]
)
def test_serial_settings_are_the_makes_unless_given(settings, expected):
    with open_balance(BalanceConfig(port="loop://", make="sbi", **settings)) as balance:
        port = balance._wire._serial
        assert (port.baudrate, port.bytesize, port.parity, port.stopbits) == expected
