import shutil
import sys
import sysconfig
import zipfile

from helpers import ENVIRONMENT, ROOT, plain_rows, run, write_sheet


def test_a_study_made_from_the_wheel_runs_outside_the_checkout(tmp_path):
    skipped = shutil.ignore_patterns(".*", "data", "exp", "build", "__pycache__", "tests", "study")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=skipped)
    build = ["-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", tmp_path]
    run(sys.executable, *build, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    packed = set(zipfile.ZipFile(wheel).namelist())
    library = (path for path in (ROOT / "earmark").rglob("*.*") if "__pycache__" not in path.parts)
    assert {str(path.relative_to(ROOT)) for path in library} <= packed

    # It borrows this environment's dependencies, but its own earmark comes first.
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wheel)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    options = {"cwd": tmp_path, "env": ENVIRONMENT | {"PATH": "/usr/bin:/bin"}}
    run(tmp_path / "env/bin/earmark", "init", "hypernasality", "study", **options)
    sheet = write_sheet(tmp_path / "s.csv", plain_rows(tmp_path))
    (tmp_path / "words.ctm").write_text("".join(f"{n} 1 0.1 0.5 word\n" for n in range(4)))
    (tmp_path / "c.yaml").write_text("align: {words: words.ctm}")
    run("study/run.sh", "--corpus", sheet, "--config", "c.yaml", "--stop-stage", 2, **options)
    assert str(tmp_path / "env") in (tmp_path / "study/data/aug/wav.scp").read_text()
    again = run(
        tmp_path / "env/bin/earmark", "init", "hypernasality", "study", check=False, **options
    )
    assert "already exists" in again.stderr
