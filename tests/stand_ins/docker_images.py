"""The stand-in engine's images. Each has one small layer, and its id is the configuration's hash."""

import hashlib
import io
import json
import tarfile
import uuid

from tests.stand_ins.dockerfile import lineage, run_for, words_of

BASE_DIGEST = f"sha256:{'b' * 64}"


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _labels_of_stage(name):
    return dict(word.split("=", 1) for word in words_of(name, "LABEL"))


class ImageStore:
    def __init__(self):
        self.images, self.names, self.builds = {}, {}, []  # (configuration, layer) by id; the id by tag or digest
        self.registry = {}  # (configuration, layer) by name
        self.saves_as_oci = False  # as Docker does from version 25 on

    def add_image(self, labels, *names):
        layer = uuid.uuid4().hex.encode() * 100
        config = json.dumps({"config": {"Labels": labels}, "rootfs": {"diff_ids": [digest_of(layer)]}}).encode()
        return self._store(config, layer, *names)

    def _store(self, config, layer, *names):
        self.images[image := digest_of(config)] = (config, layer)
        self.names |= dict.fromkeys(names, image)
        return image

    def labels_of(self, image):
        return json.loads(self.images[image][0])["config"]["Labels"]

    def _id(self, name):
        return name if name in self.images else self.names.get(name)

    def _names_of(self, image):
        names = [name for name, named in self.names.items() if named == image]
        return {"RepoTags": [n for n in names if "@" not in n], "RepoDigests": [n for n in names if "@" in n]}

    def ImageBuild(self, query, body):
        with tarfile.open(fileobj=io.BytesIO(body)) as context:
            recipe, files = context.extractfile(query["dockerfile"]).read().decode(), context.getnames()
        arguments = json.loads(query["buildargs"])
        assert all(f"\nARG {name}=" in recipe for name in arguments)
        assert arguments["BASE"] in self.names
        target = query["target"]
        self.builds.append({"files": files, "target": target, **arguments})
        self.add_image(_labels_of_stage(target) | json.loads(query["labels"]), query["t"])
        for stage in set(run_for(target)) - set(lineage(target)):  # which the older builder leaves behind, untagged
            self.add_image(_labels_of_stage(stage))
        return 200, iter([b'{"stream": "Step 1/1 : FROM"}\r\n'])

    def ImageCreate(self, query, **_):
        repository, version = query["fromImage"], query["tag"]
        if repository == "debian":
            self.add_image(None, f"debian:{version}", f"debian@{BASE_DIGEST}")
        elif (name := f"{repository}@{version}") in self.registry:
            self._store(*self.registry[name], name)
        else:
            return 404, {"message": f"manifest for {name} not found"}
        return 200, iter([b'{"status": "Downloaded"}\r\n'])

    def ImageInspect(self, name, **_):
        if not (image := self._id(name)):
            return 404, {"message": f"No such image: {name}"}
        blank = dict.fromkeys(
            ("Parent", "Comment", "Created", "Container", "DockerVersion", "Author", "Architecture", "Os"), ""
        )
        layers = {"GraphDriver": {"Name": "", "Data": {}}, "RootFS": {"Type": "layers"}, "Size": 0, "VirtualSize": 0}
        config = {"Labels": self.labels_of(image)}
        return 200, {"Id": image, "Config": config, **self._names_of(image), **blank, **layers}

    def ImageList(self, query, **_):
        blank = dict.fromkeys(("Created", "Size", "SharedSize", "VirtualSize", "Containers"), 0)
        filters = json.loads(query.get("filters", "{}"))
        listed = [
            {"Id": image, "ParentId": "", "Labels": self.labels_of(image) or {}, **self._names_of(image), **blank}
            for image in self.images
        ]
        if filters.get("dangling") == ["true"]:
            listed = [image for image in listed if not image["RepoTags"]]
        return 200, [image for image in listed if set(filters.get("label", ())) <= image["Labels"].keys()]

    def ImageTag(self, name, query, **_):
        self.names[f"{query['repo']}:{query['tag']}"] = self._id(name)
        return 201, ""

    def ImageDelete(self, name, query, **_):
        assert query["force"] == "False"
        if name in self.images:
            assert name not in self.names.values()  # a real engine would remove its tag too
            del self.images[name]
            return 200, [{"Deleted": name}]
        if not (image := self.names.get(name)):
            return 404, {"message": f"No such image: {name}"}
        is_last_tag = self._names_of(image)["RepoTags"] == [name]
        if is_last_tag and self.is_in_use(image):
            return 409, {"message": f'conflict: unable to remove repository reference "{name}" (must force)'}
        del self.names[name]
        if is_last_tag:
            del self.images[image]
        return 200, [{"Untagged": name}]

    def ImageGetAll(self, query, **_):
        files, manifest = {}, []
        for name in query["names"]:
            config, layer = self.images[image := self._id(name)]
            if self.saves_as_oci:
                places = [f"blobs/{digest_of(content).replace(':', '/')}" for content in (config, layer)]
            else:
                places = [f"{image[7:]}.json", f"{uuid.uuid4().hex}/layer.tar"]
            files |= zip(places, (config, layer), strict=True)
            manifest.append({"Config": places[0], "Layers": places[1:], "RepoTags": None if name == image else [name]})
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as writer:
            for place, content in (files | {"manifest.json": json.dumps(manifest).encode()}).items():
                member = tarfile.TarInfo(place)
                member.size = len(content)
                writer.addfile(member, io.BytesIO(content))
        return 200, iter([archive.getvalue()])

    def ImageLoad(self, body, **_):
        with tarfile.open(fileobj=io.BytesIO(body)) as archive:
            for entry in json.load(archive.extractfile("manifest.json")):
                contents = [archive.extractfile(place).read() for place in (entry["Config"], *entry["Layers"])]
                self._store(*contents, *entry["RepoTags"] or ())
        return 200, iter([b'{"stream": "Loaded image"}\r\n'])
