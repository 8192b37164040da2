FROM python:3.11-slim
RUN pip install --no-cache-dir uv && useradd --create-home fruitlab
USER fruitlab
WORKDIR /home/fruitlab/app
COPY --chown=fruitlab . .
RUN uv sync --locked --no-dev --extra lab --no-cache
ENTRYPOINT [".venv/bin/fruitlab"]
