"""One repository, served as the Hugging Face Hub would."""

import hashlib
from urllib.parse import unquote

from support.server import Response


class Hub:
    def __init__(self):
        self.files, self.commit, self.refusal = {}, "a" * 40, None

    def add_folder(self, folder):
        self.files |= {path.name: path.read_bytes() for path in folder.iterdir()}

    def __call__(self, call):
        if self.refusal:
            return self.refusal
        if call.path.startswith("/api/"):
            files = [{"rfilename": name, "size": len(data)} for name, data in self.files.items()]
            return Response({"id": "org/tiny", "sha": self.commit, "siblings": files})
        data = self.files[unquote(call.path.split("/", 5)[5])]
        tag = hashlib.sha256(data).hexdigest()
        return Response(data, headers={"X-Repo-Commit": self.commit, "ETag": f'"{tag}"'})
