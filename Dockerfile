FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY src src
ARG EXTRAS=cluster,kafka,spark
RUN python -m venv /opt/fondaco && /opt/fondaco/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.11-slim
COPY --from=build /opt/fondaco /opt/fondaco
RUN useradd --create-home --uid 10001 fondaco && install -d -o fondaco -m 700 /data
USER 10001
# Beyond loopback the server also wants a certificate, or FONDACO_ALLOW_PLAINTEXT behind a proxy.
ENV PATH=/opt/fondaco/bin:$PATH FONDACO_DATA=/data FONDACO_HOST=0.0.0.0 FONDACO_PG_PORT=8432
VOLUME /data
EXPOSE 8400 8432
ENTRYPOINT ["fondaco"]
CMD ["serve"]
