# Build from the repository's root: docker build -f deploy/Dockerfile -t harbor .
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X harbor/internal/app.version=$VERSION" -o /out/harbor ./cmd/harbor \
    && mkdir /out/state

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/harbor /usr/local/bin/harbor
COPY --from=build --chown=65532:65532 /out/state /var/lib/harbor
COPY LICENSE NOTICE THIRD_PARTY_NOTICES.txt /usr/share/doc/harbor/
ENV MCP_HOST=0.0.0.0 SERVICES_DIR=/etc/harbor/services HARBOR_STATE_DIR=/var/lib/harbor
USER 65532:65532
EXPOSE 3333
ENTRYPOINT ["/usr/local/bin/harbor"]
CMD ["serve"]
