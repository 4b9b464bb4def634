"""Proxy variables, as they are set on many an office machine."""

import socket


def test_a_server_on_this_machine_is_reached_without_the_proxy(agent, bank, monkeypatch):
    bank.say("My cat is called Miso.")
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{dead_proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert "Miso" in agent().hear("What is my cat called?")
