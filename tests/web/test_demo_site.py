import re

from playwright.sync_api import expect

from tests.support.browser import check, click, item, press
from tests.support.processes import free_port, running
from tests.support.servers import CROWDWISE, environment


def test_a_visitor_reads_the_dashboard_and_labels_digits(new_page, tmp_path):
    port, log = free_port(), tmp_path / "demo.log"
    command = [*CROWDWISE, "demo", "--serve", "--budget", "4", "--port", port]

    def ready():
        return "Ctrl-C" in log.read_text()

    with running(command, log, ready=ready, env=environment({})):
        dashboard, invitation = re.findall(r"http://\S+", log.read_text())
        page = new_page(f"http://127.0.0.1:{port}")
        page.goto(dashboard)
        click(page, "Sign in")
        expect(page.get_by_role("img", name="Estimated accuracy was")).to_be_visible()

        page.goto(invitation)
        expect(item(page).get_by_role("img")).not_to_have_js_property("naturalWidth", 0)
        check(page, "digit")
        press(page, "7")
        expect(page.get_by_role("banner")).to_contain_text("1 answer · earned 0.04")
