# Varnish as a cache that nexturl can warm:  varnishd -a 127.0.0.1:8080 -f /path/to/varnish.vcl
# Change the origin's address. Varnish's own X-Varnish and Age headers tell the warmer what it needs.
vcl 4.1;

backend origin {
    .host = "127.0.0.1";
    .port = "8000";
}

sub vcl_recv {
    # Varnish bypasses the cache for a visitor with any cookie, so nothing warmed would reach that visitor.
    # Drop the analytics cookies, which the origin never reads, and add your own to the list.
    if (req.http.Cookie) {
        set req.http.Cookie = regsuball(req.http.Cookie, "(^|;)\s*(_ga\w*|_gid|_fbp|_pk_[^=]*)=[^;]*", "");
        set req.http.Cookie = regsub(req.http.Cookie, "^;\s*", "");
        if (req.http.Cookie == "") {
            unset req.http.Cookie;
        }
    }
}
