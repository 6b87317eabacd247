# Makes the deployment's pseudonym key, once, and its topics.
set -eu
umask 077
if [ ! -s "$NEXTURL_CONFIG" ]; then
    python -c 'import secrets; print(f"pseudonym_key = {secrets.token_hex(32)!r}")' > "$NEXTURL_CONFIG"
fi
exec nexturl topics
