"""Agents with their presence and work, the queue, and adding an agent."""

from ....application.messages.access import CreatePrincipal, CreateToken, ListAgents
from ....application.messages.claims import ListQueue
from ....domain.errors import Refusal
from ....domain.queue_item import OPEN_STATES
from ... import agent_setup, parsing
from .. import fields, refusals, rendering
from ..responses import Reply
from ..visit import Visit

_PAGE = 50
_TASKS_EACH = 5


async def show(visit: Visit) -> Reply:
    query, project = visit.browser.query, await visit.project()
    wanted = {"project": query.get("project"), "limit": _PAGE}
    agents = await visit.ask(ListAgents, cursor=query.get("agents"), **wanted)
    queue = await visit.ask(ListQueue, state=sorted(OPEN_STATES), cursor=query.get("queue"), **wanted)
    await visit.mention(id for agent in agents.items for id in agent.task_ids[:_TASKS_EACH])
    await visit.mention(item.task_id for item in queue.items)
    return await rendering.page(visit, "agents.html", project=project, agents=agents, queue=queue, each=_TASKS_EACH)


async def new(visit: Visit, refusal: Refusal | None = None) -> Reply:
    visit.actor.require(*CreatePrincipal.SCOPES)
    project, roles = await visit.project(), visit.browser.all("roles") if refusal else ["worker"]
    return await refusals.form(
        visit, "agent_form.html", refusal, project=project, values=visit.browser.form, roles=roles
    )


async def create(visit: Visit) -> Reply:
    browser, form = visit.browser, visit.browser.form
    try:
        # Checked first, so that no agent is left without a token.
        for scope in agent_setup.SCOPES:
            visit.actor.require(scope)
        key = form.get("projectId", "").strip()
        only = await visit.project(key) if key else None
        profile = {
            "kind": "agent",
            "roles": browser.all("roles"),
            "tools": fields.split("tools", form.get("tools", "")),
        }
        texts = [(name, form[name].strip()) for name in ("name", "maxConcurrency") if form.get(name)]
        agent = await visit.send(CreatePrincipal, profile | parsing.from_texts(CreatePrincipal, texts))
    except Refusal as refusal:
        return await new(visit, refusal)
    project_ids = [only.id] if only else visit.actor.project_ids
    grant = {"principalId": agent.id, "scopes": agent_setup.SCOPES, "projectIds": project_ids}
    secret = (await visit.send(CreateToken, grant)).secret or ""
    texts_by_program = agent_setup.configurations(browser.origin, secret)
    setups = [(agent_setup.WHERE[program], text) for program, text in texts_by_program.items()]
    return await rendering.page(
        visit, "agent_added.html", still=True, project=await visit.project(), agent=agent, secret=secret, setups=setups
    )
