"""The caller, principals, agents, tokens, projects and labels."""

from ...domain.principal import PrincipalState
from ...domain.task.state import TaskState
from ...domain.token import TokenState
from ...domain.values import Scope
from ...projections import directory, entries, listings, snapshots
from ...projections.listings import WHOLE, Search
from ...projections.views import AgentView, Items, LabelView, Me, Named, Page, PrincipalView, ProjectView, TokenView
from .. import lookup
from ..handlers import handler
from ..messages.access import GetMe, GetNames, ListAgents, ListPrincipals, ListTokens
from ..messages.projects import GetProject, ListLabels, ListProjects
from ..reading import Reading

_NAMES = 1_000


@handler
async def get_me(query: GetMe, reading: Reading) -> Me:
    actor = reading.actor
    principal = directory.principal_view(await lookup.principal(reading, actor.id))
    return Me(principal, [scope for scope in Scope if scope in actor.scopes], actor.project_ids)


@handler
async def list_principals(query: ListPrincipals, reading: Reading) -> Page[PrincipalView]:
    search = Search([entries.principals(reading.actor.workspace_id)])
    return await reading.page(search, query, directory.principal_view)


@handler
async def get_names(query: GetNames, reading: Reading) -> Items[Named]:
    workspace_id, ids = reading.actor.workspace_id, query.ids
    if ids is None:
        limit = min(query.limit or _NAMES, _NAMES)
        humans = await reading.ids(entries.humans(workspace_id), limit)
        ids = humans + await reading.ids(entries.agents(workspace_id), limit - len(humans))
    found = await snapshots.states(reading.db, PrincipalState, ids)
    own = [found[id] for id in dict.fromkeys(ids) if id in found and found[id].workspace_id == workspace_id]
    return Items([Named(each.id, each.kind, each.name, each.disabled) for each in own])


@handler
async def list_tokens(query: ListTokens, reading: Reading) -> Page[TokenView]:
    tokens, cursor = await reading.states(Search([entries.tokens(reading.actor.workspace_id)]), query)
    used = await reading.presence.last_used(reading.db, "token_id", [token.id for token in tokens])
    shown = [token for token in tokens if reading.actor.covers(token.project_ids)]
    return Page([directory.token_view(token, used.get(token.id)) for token in shown], cursor)


@handler
async def list_agents(query: ListAgents, reading: Reading) -> Page[AgentView]:
    actor, db, millis = reading.actor, reading.db, reading.millis
    projects = await reading.projects(query.project)
    agents: list[PrincipalState]
    agents, cursor = await reading.states(Search([entries.agents(actor.workspace_id)]), query)
    if projects is not None:
        rows = await listings.whole(db, [entries.tokens_of(agent.id) for agent in agents], WHOLE)
        tokens = (await snapshots.states(db, TokenState, [row[3] for row in rows])).values()
        working = {token.principal_id for token in tokens if any(map(token.reaches, projects))}
        agents = [agent for agent in agents if agent.id in working]
    running: dict[str, list[str]] = {entries.running(agent.id): [] for agent in agents}
    for listing, _, _, task_id in await listings.whole(db, running, WHOLE):
        running[listing].append(task_id)
    hidden: set[str] = set()
    if actor.project_ids is not None:
        tasks = await snapshots.states(db, TaskState, [id for ids in running.values() for id in ids])
        hidden = {task.id for task in tasks.values() if task.project_id not in actor.project_ids}
    seen = await reading.presence.last_used(db, "principal_id", [agent.id for agent in agents])
    uses = reading.presence.online(actor.workspace_id, millis)
    online, waiting = (
        {use.principal_id for use in uses},
        {use.principal_id for use in uses if use.wishes(millis)},
    )
    views = [
        AgentView(
            *directory.principal_fields(agent),
            load=len(running[entries.running(agent.id)]),
            task_ids=sorted(set(running[entries.running(agent.id)]) - hidden),
            online=agent.id in online and not agent.disabled,
            waiting=agent.id in waiting,
            last_seen_at=seen.get(agent.id),
        )
        for agent in agents
    ]
    return Page(views, cursor)


@handler
async def get_project(query: GetProject, reading: Reading) -> ProjectView:
    return directory.project_view(await lookup.project(reading, query.id))


@handler
async def list_projects(query: ListProjects, reading: Reading) -> Page[ProjectView]:
    search = Search([entries.projects(reading.actor.workspace_id)], reading.actor.project_ids)
    return await reading.page(search, query, directory.project_view)


@handler
async def list_labels(query: ListLabels, reading: Reading) -> Page[LabelView]:
    project = await lookup.project(reading, query.id)
    return await reading.page(Search([entries.labels(project.id)]), query, directory.label_view)
