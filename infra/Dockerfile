# Build from the repository's root: docker build -f infra/Dockerfile .
FROM node:24-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-trixie-slim
# For backup and restore. Its version must be at least that of the server in docker-compose.yml.
RUN apt-get update \
  && apt-get install -y --no-install-recommends postgresql-client-17 \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN chmod +x dist/tributary.js && ln -s /app/dist/tributary.js /usr/local/bin/tributary

ENV NODE_ENV=production HOST=0.0.0.0 PORT=8402
USER node
WORKDIR /home/node
EXPOSE 8402
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/readyz`).then((reply) => process.exit(reply.ok ? 0 : 1))"]
CMD ["tributary", "serve"]
