import json
import shutil
import subprocess
import zipfile

from tests.editors.tools import GRAMMAR, installed


def test_the_extension_packages_with_all_that_it_names(tmp_path):
    modules, folder = installed("FSMGEN_TEST_VSCODE"), tmp_path / "extension"
    built = shutil.ignore_patterns("node_modules", "*.vsix")
    shutil.copytree(GRAMMAR / "vscode", folder, ignore=built)
    shutil.copytree(modules, folder / "node_modules", symlinks=True)
    subprocess.run(["npm", "run", "--offline", "package"], cwd=folder, check=True)

    [package] = folder.glob("*.vsix")
    with zipfile.ZipFile(package) as archive:
        files = {name.removeprefix("extension/") for name in archive.namelist()}
        manifest = json.loads(archive.read("extension/package.json"))
    [language] = manifest["contributes"]["languages"]
    [grammar] = manifest["contributes"]["grammars"]
    named = [manifest["main"], language["configuration"], grammar["path"]]
    named += [f"node_modules/{name}/package.json" for name in manifest["dependencies"]]
    assert {each.removeprefix("./") for each in named} <= files
    assert not [each for each in files if "vsce" in each]
