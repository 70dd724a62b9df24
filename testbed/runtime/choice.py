"""The runtime that the user asked for. Docker's and Dask's packages load only if they are needed."""

from contextlib import AbstractContextManager, closing
from dataclasses import dataclass

from testbed.base.errors import UserError, quoted, suggestion
from testbed.runtime.local import Runtime

RUNTIMES = ("local", "docker")


@dataclass(frozen=True)
class RuntimeChoice:
    runtime: str = "local"
    cluster: str | None = None
    jobs: int | None = None

    @property
    def is_in_containers(self) -> bool:
        if self.runtime not in RUNTIMES:
            raise UserError(f"{quoted(self.runtime)} is not a runtime. {suggestion(self.runtime, RUNTIMES)}")
        return self.runtime == "docker"

    @property
    def flags(self) -> list[str]:
        """The flags that choose it again."""
        named = {"runtime": self.is_in_containers and self.runtime, "cluster": self.cluster, "jobs": self.jobs}
        return [f"--{name}={value}" for name, value in named.items() if value]

    def opened(self) -> AbstractContextManager[Runtime]:
        if self.is_in_containers and self.cluster:
            raise UserError("choose containers or a cluster; to have both, start the cluster's workers in containers")
        if self.is_in_containers:
            from testbed.runtime.docker.containers import Containers

            return closing(Containers(self.jobs))
        if self.cluster:
            try:
                from testbed.runtime.dask.cluster import Cluster
            except ModuleNotFoundError as error:
                raise UserError(
                    f"clusters need the package {error.name}; install the testbed's `cluster` extra"
                ) from None
            return closing(Cluster(self.cluster, self.jobs))
        return closing(Runtime(self.jobs))
