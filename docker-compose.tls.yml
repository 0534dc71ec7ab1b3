# Serves other machines over HTTPS. See docs/operations.md.
services:
  api:
    ports: !reset []
    environment:
      # Only this project's containers can now reach the API, and the proxy overwrites the headers.
      FORWARDED_ALLOW_IPS: "*"

  proxy:
    image: nginx:1.28
    restart: unless-stopped
    ports:
      - 443:8443
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
    secrets: [tls_certificate, tls_key]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local
    depends_on: [api]

secrets:
  tls_certificate:
    file: ${TLS_CERTIFICATE:?Set it to the PEM file of the certificate and its chain}
  tls_key:
    file: ${TLS_KEY:?Set it to the PEM file of the private key}
