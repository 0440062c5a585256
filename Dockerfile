FROM python:3.13-slim AS build
# A dependency without a wheel for this platform is built from its source.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
COPY pyproject.toml README.md /source/
COPY streamsim /source/streamsim
COPY connectors /source/connectors
RUN python -m venv /opt/streamsim && /opt/streamsim/bin/pip install --no-cache-dir /source
COPY docker /opt/streamsim/docker
RUN /opt/streamsim/docker/compile

FROM python:3.13-slim
COPY --from=build /opt/streamsim /opt/streamsim
RUN ln -s /opt/streamsim/docker/streamsim /usr/local/bin/streamsim \
    && useradd --uid 10001 --gid 0 --home-dir /data streamsim \
    && install --directory --owner 10001 --group 0 --mode 770 /data
USER 10001
ENV HOME=/data
WORKDIR /data
ENTRYPOINT ["streamsim"]
CMD ["--help"]
