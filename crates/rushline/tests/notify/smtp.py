"""A mail server for tests. It prints its port, and writes each mail as a line of mail.jsonl.

A recipient's name picks its behaviour: `nobody` does not exist, `later` is put off once, and
`stuck` is never answered. While there is a file named `hang`, no mail is answered. Given a
certificate and a key, it insists on STARTTLS and a password.
"""

import asyncio
import email
import email.policy
import json
import ssl
import sys
from pathlib import Path

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session


class Postbox:
    def __init__(self) -> None:
        self.put_off: set[str] = set()

    async def handle_RCPT(
        self, _server: SMTP, _session: Session, envelope: Envelope, address: str, _: list[str]
    ) -> str:
        if address.startswith("stuck") or Path("hang").exists():
            await asyncio.Event().wait()
        if address.startswith("nobody"):
            return "550 5.1.1 No such mailbox"
        if address.startswith("later") and address not in self.put_off:
            self.put_off.add(address)
            return "451 4.7.1 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server: SMTP, _session: Session, envelope: Envelope) -> str:
        mail = email.message_from_bytes(
            envelope.original_content or b"", policy=email.policy.default
        )
        line = {
            "to": envelope.rcpt_tos,
            "headers": {name.lower(): str(value) for name, value in mail.items()},
            "text": mail.get_content(),
        }
        with Path("mail.jsonl").open("a") as file:
            file.write(json.dumps(line) + "\n")
        return "250 OK"


def check_password(
    _server: SMTP, _session: Session, _envelope: Envelope, _mechanism: str, given: object
) -> AuthResult:
    return AuthResult(success=given == LoginPassword(b"desk", b"p@ss"), handled=False)


async def serve() -> None:
    postbox, tls = Postbox(), None
    if sys.argv[1:]:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(sys.argv[1], sys.argv[2])

    def connection() -> SMTP:
        return SMTP(
            postbox,
            hostname="localhost",
            tls_context=tls,
            require_starttls=tls is not None,
            auth_required=tls is not None,
            authenticator=check_password,
        )

    server = await asyncio.get_running_loop().create_server(connection, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    # Ends with the test, however that ends.
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(serve())
