"""Each kind of channel, through `alert test`: what arrives, and what is reported when it does not."""

import base64
import json
from urllib.parse import quote

import pytest
from alerting import channel
from servers import PASSWORD, USER, Alertmanager, MailServer, Proxy
from web_services import HANG, PATHS, SECRET, TOKEN, Answer, WebServices


def failure(oomcast, *flags):
    done = oomcast("alert", "test", *flags)
    assert done.returncode == 1, done.stderr
    for secret in (TOKEN, SECRET, PASSWORD):
        assert secret not in done.stdout + done.stderr
    return done.stdout


def mail_channel(server, scheme="smtp", **keys):
    login = {"username": USER, "secret": PASSWORD, "to": ["a@example.com", "b@example.com"]}
    return channel(f"{scheme}://127.0.0.1:{server.port}", type="email", **login | keys)


def test_urls_alone_reach_every_service(oomcast, web):
    done = oomcast("alert", "test", *(f"--notify={web.url(service)}" for service in PATHS))
    assert (done.returncode, done.stdout) == (0, "".join(f"{service}: ok\n" for service in PATHS))
    assert sorted(message.service for message in web.accepted) == sorted(PATHS)
    assert all(message.text.startswith("[oomcast] TEST ") for message in web.accepted)


@pytest.mark.parametrize(
    ("service", "error"), [("dingtalk", "error 310000"), ("feishu", "error 19021"), ("webhook", "HTTP 401")]
)
def test_messages_are_signed(oomcast, web, service, error):
    web.secret = SECRET
    oomcast.configure(channel(web.url(service), type=service.title(), secret=SECRET))
    assert oomcast("alert", "test").returncode == 0
    oomcast.configure(channel(web.url(service), type=service, secret=SECRET + "x"))
    assert error in failure(oomcast)


@pytest.mark.parametrize("service", ["dingtalk", "feishu"])
def test_a_keyword_goes_into_each_message(oomcast, web, service):
    web.keyword = "告警@"
    assert "keyword" in failure(oomcast, "--notify", web.url(service))
    oomcast.configure(channel(web.url(service), keyword=web.keyword))
    assert oomcast("alert", "test").returncode == 0


def test_secrets_come_from_files_and_the_environment(oomcast, web):
    web.secret = SECRET
    oomcast.env |= {"HOOK": web.url("feishu"), "KEY": SECRET}
    config = oomcast.configure(
        '[[channel]]\nurl_env = "HOOK"\nsecret_file = "key"\n[[channel]]\nurl_file = "url"\nsecret_env = "KEY"\n'
    )
    config.with_name("key").write_text(f"\ufeff{SECRET}\r\n")
    config.with_name("url").write_text(web.url("dingtalk") + "\n")
    assert oomcast("alert", "test").stdout == "feishu: ok\ndingtalk: ok\n"
    listing = oomcast("config", "check").stdout
    assert "dingtalk: dingtalk, from warning, in en" in listing
    assert TOKEN not in listing

    config.unlink()
    oomcast.env |= {"OOMCAST_NOTIFY": web.url("dingtalk"), "OOMCAST_NOTIFY_SECRET": SECRET}
    assert oomcast("alert", "test").stdout == "dingtalk: ok\n"


def test_each_failure_is_reported_with_its_reason_and_does_not_affect_the_others(oomcast, web, serve):
    hanging, down = serve(WebServices()).up(), serve(WebServices())
    hanging.faults = [HANG]
    oomcast.configure(
        channel(hanging.url(), name="slow", timeout="300ms")
        + channel(down.url())
        + channel(web.url("wecom") + "-stale")
        + channel(web.url() + "/gone")
        + channel(web.url("slack"))
    )
    done = oomcast("alert", "test", "--json", "-")
    assert done.returncode == 1
    errors = {each["name"]: each["error"] for each in json.loads(done.stdout)["channels"]}
    assert "timed out" in errors.pop("slow")
    assert "connect" in errors.pop("webhook")
    assert errors == {
        "wecom": "error 93000 (check the URL): invalid webhook url, ***",
        "webhook-2": "HTTP 404: Cannot POST /hooks/***/gone",
        "slack": None,
    }


@pytest.mark.parametrize("service", ["dingtalk", "wecom", "feishu", "slack"])
def test_a_page_under_http_200_is_no_success(oomcast, web, service):
    web.faults = [Answer(body="<html>Log in to the guest network</html>")]
    assert "not a confirmation" in failure(oomcast, "--notify", web.url(service))


def test_a_redirect_is_not_followed(oomcast, web):
    web.faults = [Answer(307, headers=(("Location", web.url("slack")),))]
    assert "redirect" in failure(oomcast, "--notify", web.url())
    assert len(web.attempts) == 1


def test_a_prefix_names_the_service(oomcast, web):
    assert "not a confirmation from slack" in failure(oomcast, "--notify", "slack+" + web.url())


def test_certificates_are_verified_and_a_private_ca_can_be_named(oomcast, serve, authority):
    secure = serve(WebServices(authority.context)).up()
    assert "ca_file" in failure(oomcast, "--notify", secure.url())
    oomcast.configure(channel(secure.url().replace("127.0.0.1", "localhost"), ca_file=str(authority.file)))
    assert "localhost" in failure(oomcast)
    assert secure.attempts == []

    oomcast.configure(channel(secure.url(), ca_file=str(authority.file)))
    assert oomcast("alert", "test").returncode == 0
    oomcast.configure(channel(secure.url()))
    oomcast.env["SSL_CERT_FILE"] = str(authority.file)
    assert oomcast("alert", "test").returncode == 0


def test_the_proxy_variables_are_obeyed(oomcast, serve, authority):
    secure, proxy = serve(WebServices(authority.context)).up(), serve(Proxy())
    mail = serve(MailServer(authority, "starttls"))
    oomcast.configure(channel(secure.url()))
    oomcast.env |= {"SSL_CERT_FILE": str(authority.file), "HTTPS_PROXY": f"http://me:word@127.0.0.1:{proxy.port}"}
    assert oomcast("alert", "test").returncode == 0
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'me:word').decode()}" in proxy.heads.pop()

    oomcast.configure(mail_channel(mail))
    oomcast.env["all_proxy"] = f"http://127.0.0.1:{proxy.port}"
    assert oomcast("alert", "test").returncode == 0
    assert proxy.heads.pop()[0] == f"CONNECT 127.0.0.1:{mail.port} HTTP/1.1"

    oomcast.env["no_proxy"] = "127.0.0.1"
    assert oomcast("alert", "test").returncode == 0
    assert proxy.heads == []


def test_a_proxys_password_is_not_shown(oomcast, web):
    oomcast.env["http_proxy"] = f"http://me:{SECRET}@127.0.0.1:port"
    assert "proxy" in failure(oomcast, "--notify", web.url())


@pytest.mark.parametrize(("security", "scheme"), [("starttls", "smtp"), ("tls", "smtps")])
def test_mail_goes_over_tls_with_a_login(oomcast, serve, authority, security, scheme):
    server = serve(MailServer(authority, security))
    oomcast.configure(mail_channel(server, scheme))
    assert "ca_file" in failure(oomcast)
    oomcast.configure(mail_channel(server, scheme, ca_file=str(authority.file), secret="wrong"))
    assert "SMTP 535" in failure(oomcast)

    oomcast.configure(mail_channel(server, scheme, ca_file=str(authority.file), language="zh"))
    assert oomcast("alert", "test").returncode == 0
    (mail,) = server.mails
    assert server.recipients == [["a@example.com", "b@example.com"]]
    assert (mail["From"], mail["To"]) == (f"oomcast <{USER}>", "a@example.com, b@example.com")
    assert mail["Subject"].startswith("[oomcast] 测试 ")
    assert mail["Subject"] == mail.get_content().splitlines()[0]
    assert mail["Date"].datetime.tzinfo is not None


def test_a_mail_url_can_say_it_all(oomcast, serve, authority):
    server = serve(MailServer(authority, "starttls"))
    oomcast.env["SSL_CERT_FILE"] = str(authority.file)
    unescaped_user = f"smtp://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{server.port}?to=a@example.com"
    assert oomcast("alert", "test", "--notify", unescaped_user).stdout == "email: ok\n"
    url = f"smtp://{quote(USER)}:{quote(PASSWORD, safe='')}@127.0.0.1:{server.port}?to=a@example.com"
    assert oomcast("alert", "test", "--notify", url).stdout == "email: ok\n"
    assert "b@example.invalid: SMTP 550" in failure(oomcast, "--notify", url + ",b@example.invalid")


def test_mail_is_sent_unencrypted_only_when_asked(oomcast, serve, authority):
    server = serve(MailServer(authority, "none"))
    oomcast.configure(mail_channel(server))
    assert "STARTTLS" in failure(oomcast)
    assert server.mails == []
    oomcast.configure(channel(f"smtp://127.0.0.1:{server.port}", to="a@example.com", starttls=False))
    assert oomcast("alert", "test").returncode == 0


def test_alertmanager_takes_the_test(oomcast, serve, web, tmp_path):
    manager = serve(Alertmanager(tmp_path, web.url()))
    oomcast.configure(channel(manager.url, type="alertmanager"))
    assert oomcast("alert", "test").returncode == 0
    assert [alert["labels"]["alertname"] for alert in manager.firing()] == ["OomcastTest"]


URL = f"https://127.0.0.1:1/{TOKEN}"


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("", "there is no channel"),
        (f'[channel]\nurl = "{URL}"', "two brackets"),
        ("[[channel]]\ntype = 'slack'", "line 1, channel: no url"),
        (channel(URL, type=URL), "line 3, type: use one of email, wecom"),
        (channel(URL, min_level="resolved"), "use one of info, warning, critical"),
        (channel(URL, minlevel="info"), "did you mean min_level"),
        (channel(URL, secret_env=TOKEN), "secret_env: that environment variable is empty or not set"),
        (channel(URL, secret_file=TOKEN), "secret_file: cannot read that file"),
        (channel(URL, url_env="HOME"), "give only one"),
        (channel(URL, name=URL), "name: write a word or two"),
        (channel(URL, type="slack", secret=TOKEN), "signs nothing"),
        (channel(URL, secret=f"a\n{TOKEN}"), "one line"),
        (channel(URL, ca_file="none.pem"), "ca_file: cannot read"),
        (channel(URL) + f"secret = {TOKEN}", "line 3: not valid TOML"),
        (channel(URL) * 2, "same destination"),
        (channel(TOKEN), "not a valid URL"),
        (channel(f"https://me:{TOKEN}/x@127.0.0.1:1/"), "not a valid URL"),
        (channel(f"https://[{TOKEN}]/"), "not a valid URL"),
        (channel(f"file://127.0.0.1/{TOKEN}"), "must begin with https://"),
        (channel("smtp://127.0.0.1:1"), "no recipient"),
        (channel("smtp://127.0.0.1:1", to="a@example.com\r\nBcc: b@example.com"), "plain addresses"),
        (channel("smtp://127.0.0.1:1", to="a@example.com", secret=TOKEN, starttls=False), "unencrypted"),
    ],
)
def test_a_bad_channel_is_refused_without_showing_its_secrets(oomcast, config, complaint):
    oomcast.configure(config)
    done = oomcast("alert", "test")
    assert done.returncode == 2
    assert complaint in done.stderr
    assert TOKEN not in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["alert", "test", URL],
        ["alert", URL],
        ["run", "--limit", URL, "true"],
        ["run", URL],
        ["config", "check", "--config", URL],
    ],
)
def test_a_url_in_the_wrong_place_is_not_shown(oomcast, words):
    done = oomcast(*words)
    assert "'https://...'" in done.stderr
    assert TOKEN not in done.stderr


def test_commands_that_send_nothing_need_no_secrets(oomcast):
    oomcast.configure(channel(URL, secret_env="NOT_SET_ANYWHERE"))
    (oomcast.folder / "log.csv").write_text("t_s,used_bytes\n0,1\n1,1\n")
    assert oomcast("analyze", "log.csv").returncode == 0
    assert oomcast("run", "--", "true").returncode == 2
