"""`sinew export`: a run's policy, in Unitree's layout, in a new folder."""

import shutil

from sinew.conf.tools import Export
from sinew.launchers.folder import conclude, new_folder
from sinew.launchers.policies import find_policy, locate


def export(settings: Export) -> None:
    policy = find_policy(settings.run)
    folder = new_folder(settings.out, "export")
    shutil.copytree(policy, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    conclude({"run": str(locate(settings.run)[0])}, folder, "play", f"run={settings.run}")
