# The whole testbed with its engine and its nets. It works offline, in the folder that is mounted at /work.
#   docker build -f docker/full.Dockerfile -t nnue-testbed-full .
#   docker run --rm -v "$PWD":/work nnue-testbed-full gauntlet bishop_pair

ARG BASE=debian:12.11-slim

FROM $BASE AS system
COPY docker/scripts/system.sh /build/
RUN /build/system.sh libgomp1 libstdc++6

FROM system AS wheel
COPY constraints.txt docker/scripts/dependencies.sh /build/
RUN /build/system.sh gcc libc6-dev
RUN /build/dependencies.sh wheel
COPY docker/scripts/wheel.sh /build/
COPY pyproject.toml setup.py LICENSE /build/source/
COPY engines /build/source/engines
COPY testbed /build/source/testbed
RUN /build/wheel.sh

FROM system AS stockfish
ARG ENGINE=debian
ARG ARCH=x86-64-modern
COPY docker/scripts/stockfish.sh docker/scripts/stockfish-debian.sh docker/scripts/stockfish-source.sh /build/
RUN /build/stockfish.sh "$ENGINE" "$ARCH"

FROM system AS nets
COPY docker/scripts/nets.py /build/
COPY nets /build/nets
RUN python3 /build/nets.py

FROM system AS full
ARG TORCH=cpu
COPY constraints.txt docker/scripts/dependencies.sh docker/scripts/torch.sh /build/
RUN /build/torch.sh "$TORCH"
RUN /build/dependencies.sh full
COPY --from=stockfish /opt/testbed/stockfish /opt/testbed/stockfish
COPY --from=nets /opt/testbed/nets /opt/testbed/nets
COPY docker/scripts/package.sh docker/scripts/check-engine.sh /build/
COPY --from=wheel /build/wheel /build/wheel
RUN /build/package.sh
# It may run as any user id, which has no home and no name.
ENV PATH=/opt/testbed/venv/bin:$PATH STOCKFISH=/opt/testbed/stockfish HOME=/tmp USER=testbed NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN /build/check-engine.sh discard
COPY docker/scripts/enter.sh /opt/testbed/
WORKDIR /work
RUN touch /work/.not-mounted
# COPY keeps the mode that the checkout's umask gave it.
RUN chmod 755 /opt/testbed/enter.sh
ARG TAG=""
ENV TESTBED_IMAGE_TAG=$TAG
LABEL org.opencontainers.image.title="NNUE concept testbed"
LABEL org.opencontainers.image.description="Measure how much a chess concept matters to a Stockfish 15.1 net, in Elo"
LABEL org.opencontainers.image.licenses=GPL-3.0-or-later
ENTRYPOINT ["/opt/testbed/enter.sh"]
CMD ["--help"]
