import json
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from app.captures.reading import FileOptions, read_file
from app.cli import main
from app.core.errors import Refusal, TooLarge

RED = (200, 30, 30)


def saved(image, file_format, **settings):
    file = BytesIO()
    image.save(file, file_format, **settings)
    return file.getvalue()


def red_corner():
    image = Image.new("RGB", (600, 300), (20, 20, 60))
    image.paste(RED, (0, 0, 150, 150))
    return image


def photo(data):
    (reading,) = read_file(data, "photo")
    assert (reading.signal.values.shape, reading.signal.values.dtype) == ((256, 256, 3), np.uint8)
    return reading


def celsius(text, **options):
    return read_file(text.encode(), "thermal", options=FileOptions(**options))[0].signal.values[..., 0]


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP"])
def test_a_photo_is_fitted_and_padded_with_its_background_unless_it_is_cut_short(file_format):
    data = saved(red_corner(), file_format)
    pixels = photo(data).signal.values.astype(int)
    assert pixels[[5, 60, 96, 96, 160], [30, 30, 30, 70, 30], 0] == pytest.approx(
        [20, 20, 200, 20, 20], abs=6
    )
    with pytest.raises(Refusal, match="cut short"):
        photo(data[: len(data) * 3 // 4])


@pytest.mark.parametrize("file_format", ["JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_photo_is_turned_upright(file_format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(Image.open(BytesIO(saved(red_corner(), "PNG", exif=exif))))
    found, expected = photo(saved(red_corner(), file_format, exif=exif)), photo(saved(upright, "BMP"))
    assert np.abs(found.signal.values.astype(int) - expected.signal.values).mean() < 2
    assert (found.facts["width"], found.facts["height"]) == upright.size


@pytest.mark.parametrize(
    ("image", "file_format", "colour"),
    [
        (Image.new("L", (9, 9), 100), "JPEG", (100, 100, 100)),
        (Image.new("I;16", (9, 9), 100 * 257), "PNG", (100, 100, 100)),
        (Image.new("I;16B", (9, 9), 100 * 257), "TIFF", (100, 100, 100)),
        (Image.new("RGB", (9, 9), RED).convert("CMYK"), "JPEG", RED),
        (Image.new("RGB", (9, 9), RED).quantize(), "PNG", RED),
        (Image.new("RGBA", (9, 9), (*RED, 128)), "PNG", (100, 15, 15)),
        (Image.new("LA", (9, 9), (255, 0)), "PNG", (0, 0, 0)),
    ],
)
def test_every_kind_of_pixel_becomes_rgb(image, file_format, colour):
    assert photo(saved(image, file_format)).signal.values[128, 128].tolist() == pytest.approx(colour, abs=2)


@pytest.mark.parametrize(
    ("stamp", "offset", "moment"),
    [
        ("2026:03:04 10:11:12", "+08:00", "2026-03-04 10:11:12+08:00"),
        ("2026:03:04 10:11:12", "   :  ", "2026-03-04 10:11:12"),
        ("0000:00:00 00:00:00", "", "None"),
    ],
)
def test_a_photo_tells_when_it_was_taken(stamp, offset, moment):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: stamp,
        ExifTags.Base.OffsetTimeOriginal: offset,
    }
    assert str(photo(saved(red_corner(), "JPEG", exif=exif)).taken_at) == moment


def test_too_many_pixels_are_refused():
    with pytest.raises(TooLarge, match="40 million pixels"):
        photo(saved(Image.new("1", (8000, 5001)), "PNG", compress_level=1))


@pytest.mark.parametrize("suffix", ["jpg", "csv"])
def test_inspect_prints_a_real_thermal_image(shared_data, capsys, suffix):
    path = shared_data / "thermal-flir-vs-flirtools" / f"i7_ducks.{suffix}"
    assert main(["inspect", "--as", "thermal", str(path)]) == 0
    found = np.array(json.loads(capsys.readouterr().out)["celsius"])
    assert np.abs(found - np.loadtxt(path.with_suffix(".csv"))).max() < 0.001


def test_a_thermal_image_tells_its_camera_and_settings(shared_data):
    data = (shared_data / "thermal-flir-vs-flirtools" / "e60bx_flying_fox.jpg").read_bytes()
    (reading,) = read_file(data, "thermal")
    settings = {"instrument": "FLIR E60bx", "emissivity": 0.95, "distance_m": 2, "air_c": 42, "rh_pct": 20}
    assert settings.items() <= reading.facts.items()
    assert (str(reading.taken_at), "simulated" in reading.facts) == ("2013-01-18 13:46:46", False)


@pytest.mark.parametrize(
    "text",
    [
        "10.125\t20.000\t30.000\t40.000\n15.000\t25.000\t35.000\t45.000\n",
        "10,125;20,000;30,000;40,000;\n15,000;25,000;35,000;45,000;\n",
        "10.125 20 30 40\n15 25 35 45",
        "File:,F:\\images\\FLIR0001.jpg\n\nFrame 1,10.125,20,30,40\n,15,25,35,45\n",
        ",0,1,2,3\n0,10.125,20,30,40\n1,15,25,35,45\n",
        "Size = 4x2\nUnits = Temperature (F)\n\n50.225,68,86,104,\n59,77,95,113,\n",
        "Unit: K\n283.275;293.15;303.15;313.15\n288.15;298.15;308.15;318.15\n",
    ],
)
def test_a_table_of_temperatures_reads_the_same_however_it_was_exported(text):
    assert celsius(text) == pytest.approx(np.array([[10.125, 20, 30, 40], [15, 25, 35, 45]]))


def test_a_table_that_may_be_in_kelvin_asks():
    text = "283.15,293.15\n288.15,298.15\n"
    with pytest.raises(Refusal) as refusal:
        celsius(text)
    assert refusal.value.problems[0].field == "unit"
    assert celsius(text, unit="K").tolist() == [[10, 20], [15, 25]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("20.1,20.2,20.3\n20.1,20.2,20.3\n20.1,2", "Row 3, column C has no number"),
        ("20.1,nan,20.3\n20.1,nan,20.3\n", "Row 1, column B has no number"),
        ("20,125,20,350\n20,250,20,475\n", "both this file's columns and its decimals"),
        ("18109;18110\n18111;18112\n", "not as counts"),
        ("Frame 1,1.5,2,3,4\n,1,2,3,4\nFrame 2,1,2,3,4\n,1,2,3,4\n", "several frames"),
        ("mass,width,height,brix\n20.5,5,6,11\n21.5,5,6,12\n", "Row 1 is neither"),
        ("400,0.5\n" * 30, "no thermal image"),
    ],
)
def test_a_doubtful_table_of_temperatures_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        celsius(text)
