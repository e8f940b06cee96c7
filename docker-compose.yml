services:
  bunrui:
    build: .
    image: bunrui
    environment:
      BUNRUI_API_KEY: ${BUNRUI_API_KEY:?set BUNRUI_API_KEY to a long random text}
      BUNRUI_ROOT_PATH: ${BUNRUI_ROOT_PATH:-}
      BUNRUI_WORKERS: ${BUNRUI_WORKERS:-1}
    ports:
      - ${BUNRUI_PUBLISH:-127.0.0.1:8000}:8000
    volumes:
      - models:/data
    init: true
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  models:
