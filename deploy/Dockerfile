# From the repository's root: docker build --file deploy/Dockerfile --tag oomcast:local .
# docs/deploying.md says how to run it.

FROM debian:12-slim AS build
WORKDIR /source
COPY scripts/install-packages scripts/
RUN scripts/install-packages build
COPY . .
RUN cmake --preset release \
 && cmake --build --preset release \
 && cmake --install build --prefix /staged

FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      ca-certificates libcurl4 libdw1 libfmt9 libmicrohttpd12 libncursesw6 libre2-9 libsnappy1v5 libsqlite3-0 \
      libssl3 libtomlplusplus3 liburiparser1 libutf8proc2 \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /staged /usr/local
COPY LICENSE /usr/local/share/doc/oomcast/
# A library that is loaded on demand would otherwise be found missing only when the agent starts.
RUN ! ldd /usr/local/bin/oomcast /usr/local/lib/oomcast/oomcast-sender /usr/local/lib/oomcast/*.so | grep 'not found'

# Not "nobody": in the host's PID namespace, the agent could signal every process that shares its user.
RUN useradd --uid 9763 --user-group --home-dir /var/lib/oomcast --shell /usr/sbin/nologin oomcast \
 && install -d -m 770 -o oomcast -g oomcast /var/lib/oomcast
USER 9763:9763

# With "utility", NVIDIA's runtime adds NVML, but not CUDA.
ENV OOMCAST_HOME=/var/lib/oomcast NVIDIA_DRIVER_CAPABILITIES=utility
EXPOSE 9763
ENTRYPOINT ["oomcast"]
CMD ["agent", "--listen", "0.0.0.0:9763"]
