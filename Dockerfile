FROM python:3.13-slim

COPY requirements/serve.txt /source/requirements/serve.txt
RUN pip install --no-cache-dir --requirement /source/requirements/serve.txt
COPY pyproject.toml README.md /source/
COPY gittins /source/gittins
COPY service /source/service
COPY tables /source/tables
RUN pip install --no-cache-dir --no-deps /source \
    && useradd --create-home --uid 10001 gittins \
    && install --directory --owner gittins /data

USER 10001
WORKDIR /data
# Compile the kernels into the user's cache. A host with another kind of processor compiles them again at start.
RUN python -m gittins_service.warm

# On this address the service refuses to start without GITTINS_API_KEY.
ENV GITTINS_HOST=0.0.0.0 GITTINS_STATE=/data/campaigns.db
# `docker stop` kills after 10 s.
ENV GITTINS_DRAIN_SECONDS=8
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=120s \
    CMD ["python", "-m", "gittins_service.health_check"]
ENTRYPOINT ["gittins"]
CMD ["serve"]
