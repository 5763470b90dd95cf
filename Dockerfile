# Deputy's image. Every process runs from it, with another command; docs/running/install.md has the rest.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS system
# git fetches the repositories that coding tasks start from.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3 \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && python3 -m venv /opt/deputy
ENV PATH=/opt/deputy/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_CONSTRAINT=/source/requirements.lock
WORKDIR /source
# The dependencies first, so that a change to Deputy alone does not install them again.
COPY requirements.txt requirements.lock ./
RUN pip install --requirement requirements.txt
COPY . .
RUN pip install ".[otlp]"

FROM system
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/deputy --shell /usr/sbin/nologin deputy \
    && install -d -o deputy -g deputy -m 0700 /var/lib/deputy \
    && install -d -o deputy -g deputy -m 0755 /var/lib/deputy-broker
COPY --from=build /opt/deputy /opt/deputy
ENV PATH=/opt/deputy/bin:$PATH DEPUTY_DATA_DIR=/var/lib/deputy PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/deputy
EXPOSE 8000
ENTRYPOINT ["deputy"]
CMD ["serve", "--host", "0.0.0.0"]
