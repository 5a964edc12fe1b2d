import subprocess


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, message):
    git(folder, "commit", "--allow-empty", "-m", message)


def make_repository(folder, *, remote=None, commits=1):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--initial-branch=main")

    if remote:
        git(folder, "remote", "add", "origin", remote)
    for number in range(commits):
        commit(folder, f"Commit {number} in {folder}")

    return folder


def write(folder, files):
    """Takes each path's text or bytes; None removes the file."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)

        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit_files(folder, files, message="Change some files", *options):
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", message, *options)
    return git(folder, "rev-parse", "HEAD")
