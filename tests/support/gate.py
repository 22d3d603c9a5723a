"""Get through the device checks. The right answers come from the database."""

import json

from annotation.core.gate.steps import Choice
from annotation.gate.simulated import HDR_DISPLAY, SDR_DISPLAY, answer_for, run_at

__all__ = ["HDR_DISPLAY", "SDR_DISPLAY", "fail_gate", "pass_gate", "pass_gate_on_page", "send"]

WAITING_OR_OVER = """() => {
  const gate = document.querySelector(".gate[data-state]");
  const asked = performance.getEntries().some(({ name }) => /gate.[0-9]+:/.test(name));
  if (gate ? gate.dataset.state !== "open" : asked) return "over";
  return gate?.querySelector("[data-round], .gate-advice ~ .gate-actions") && gate.dataset.url;
}"""


def send(client, reply, **message):
    response = client.post(reply["url"], {"turn": reply["turn"], **message}, "application/json")
    assert response.status_code == 200, response.content
    return response.json()


def pass_gate(client, url, *, until=None, display=HDR_DISPLAY):
    """Answer rightly to the end, or up to the step named `until`. Gives the last reply."""
    reply = client.get(url).json()
    while reply["state"] == "open" and (name := reply["step"]["name"]) != until:
        reply = send(client, reply, answer=display if name == "display" else answer_for(reply))
    assert reply["state"] == ("open" if until else "passed"), json.dumps(reply)
    return reply


def fail_gate(client, url):
    reply = send(client, client.get(url).json(), answer=SDR_DISPLAY)
    return send(client, reply, action="give_up")


def wait_for_round(page):
    """The check's run once the page waits for a person, or None once the check is over."""
    found = page.wait_for_function(WAITING_OR_OVER, polling=50).json_value()
    return None if found == "over" else run_at(found)


def pass_gate_on_page(page):
    """Pass the check that the page runs, is about to run or has run, with the mouse."""
    while run := wait_for_round(page):
        if isinstance(run.step, Choice):
            page.click(f'.gate [data-cell="{run.step.right_cell(run.seed)}"]')
            continue
        if not run.progress.results:
            page.get_by_role("button", name="Begin").click()
        page.get_by_role("slider", name="Place of the dot").fill("45")
        page.get_by_role("button", name="The dot has vanished").click()
    assert not page.locator('.gate[data-state="failed"]').count(), page.inner_text(".gate")
