//! Making a testnet's keys, genesis and settings.

use std::path::Path;

use anyhow::{Result, ensure};
use credence_client::{Credential, Folder, Target, now};
use credence_node::{Config, Home};
use credence_protocol::{
    Actor, Change, Digest, FORMAT, Genesis, Grant, Member, Membership, Name, Network, Policy, RULES, Role, Token,
    ValidatorKind, ValidatorProfile, limits,
};

use crate::{Conduct, Manifest, Node, Ports, Testnet};

/// Open rounds that each hosted validator can hold, unless a model slows it.
const CAPACITY: u32 = 8192;

pub struct Plan {
    pub nodes: Vec<NodePlan>,
    pub policy: Policy,
}

#[derive(Clone, Debug, Default)]
pub struct NodePlan {
    pub judges: Vec<credence_judges::Config>,
    pub conduct: Conduct,
}

impl Plan {
    /// The default policy, except that one admin or oracle is enough.
    pub fn new(nodes: Vec<NodePlan>) -> Self {
        let usual = Policy::for_nodes(nodes.len());
        Self { policy: if usual.approvals == 1 { usual } else { usual.with_approvals(1) }, nodes }
    }
}

impl Testnet {
    /// Writes a new testnet into `dir`, and starts nothing.
    pub fn create(dir: &Path, plan: &Plan, ports: &Ports) -> Result<Self> {
        ensure!((1..=limits::NODES).contains(&plan.nodes.len()), "a testnet has 1 to {} nodes", limits::NODES);
        ensure!(
            !Folder::exists(dir) && !dir.join("network.json").exists(),
            "{} already belongs to a hive: choose another --dir",
            dir.display()
        );
        let (mut homes, mut nodes, mut members, mut actors) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, plan) in plan.nodes.iter().enumerate() {
            let Joiner { home, node, member, validator } = Joiner::make(dir, index, plan, ports)?;
            homes.push(home);
            nodes.push(node);
            members.push(member);
            actors.push(validator);
        }

        let token = credence_secrets::new_token();
        let record = Token { hash: Token::hash_of(&token), nodes: Grant::All };
        let agent = Actor { token: Some(record), ..everywhere("agent", Role::Agent)? };
        let default_actor = agent.name.clone();
        let mut credentials = vec![(agent.name.clone(), Credential::Token(token.clone()))];
        actors.push(agent);
        for role in [Role::Admin, Role::Oracle, Role::Reviewer] {
            let key = credence_secrets::new_key();
            let actor = Actor { key: Some(key.public()), ..everywhere(&role.to_string(), role)? };
            credentials.push((actor.name.clone(), key.into()));
            actors.push(actor);
        }

        let membership = Membership { epoch: 0, rules: RULES, members };
        let network = Network::found(&Genesis { created: now(), membership, policy: plan.policy.clone(), actors })?;
        homes.iter().try_for_each(|home| fs_err::write(home.network_path(), network.to_json()))?;
        let urls = nodes.iter().map(|node| node.api.parse()).collect::<Result<_, _>>()?;
        let folder = Folder::create(dir, Target { network, nodes: urls, ca: None }, default_actor)?;
        for (name, credential) in &credentials {
            folder.keep(name, credential)?;
        }
        credence_secrets::keep_out_of_git(dir, &[crate::MANIFEST])?;
        let mut testnet = Self { folder, manifest: Manifest { format: FORMAT, nodes, token, until_exit: None } };
        testnet.save()?;
        Ok(testnet)
    }

    /// What a node is set to do when it next starts.
    pub fn plan_of(&self, index: usize) -> Result<NodePlan> {
        let judges = Home::open(&self.home(index)?)?.config().judges.clone();
        Ok(NodePlan { judges, conduct: self.node(index)?.conduct })
    }

    /// Changes a node's judges or conduct. If that is a change and the node is running, it is stopped.
    pub async fn replan(&mut self, index: usize, plan: NodePlan) -> Result<()> {
        let old = self.plan_of(index)?;
        if old.conduct == plan.conduct && serde_json::to_value(&old.judges)? == serde_json::to_value(&plan.judges)? {
            return Ok(());
        }
        self.stop(&[index]).await?;
        let mut home = Home::open(&self.home(index)?)?;
        home.save_config(&Config { judges: plan.judges, ..home.config().clone() })?;
        self.manifest.nodes[index].conduct = plan.conduct;
        self.save()
    }

    /// Tells the running hive of each validator whose kind or capacity has changed with its judges, since `earlier`.
    pub async fn refit_validators(&self, earlier: &[NodePlan]) -> Result<()> {
        for (index, (node, earlier)) in self.nodes().iter().zip(earlier).enumerate() {
            let fitting = profile(&self.plan_of(index)?.judges, &node.name);
            if fitting != profile(&earlier.judges, &node.name) {
                let admin = self.admin()?;
                let validator = admin.actor(&Name::new(&format!("validator{index}"))?).await?;
                let key = Name::new(&Digest::of(&[&credence_secrets::random::<16>()]).to_string())?;
                admin.approve(key, Change::UpdateActor(Actor { validator: Some(fitting), ..validator })).await?;
            }
        }
        Ok(())
    }
}

fn profile(judges: &[credence_judges::Config], host: &Name) -> ValidatorProfile {
    ValidatorProfile {
        kind: judges.iter().map(credence_judges::Config::kind).min().unwrap_or(ValidatorKind::Documentation),
        domains: Grant::All,
        capacity: credence_judges::Config::capacity(judges).unwrap_or(CAPACITY),
        host: Some(host.clone()),
    }
}

/// A new node's folder, and what the hive and the manifest must be told about it.
pub(crate) struct Joiner {
    pub home: Home,
    pub node: Node,
    pub member: Member,
    pub validator: Actor,
}

impl Joiner {
    pub fn make(dir: &Path, index: usize, NodePlan { judges, conduct }: &NodePlan, ports: &Ports) -> Result<Self> {
        let name = Name::new(&format!("node{index}"))?;
        let config = Config { judges: judges.clone(), ..Config::new(ports.peer(index), ports.api(index)) };
        let home = Home::init(&dir.join(name.as_str()), &config)?;
        let address = Name::new(&ports.peer(index).to_string())?;
        let member = Member { name: name.clone(), owner: name.clone(), key: home.node_key().public(), address };
        let validator = Actor {
            owner: name.clone(),
            key: Some(home.validator_key().public()),
            validator: Some(profile(judges, &name)),
            ..everywhere(&format!("validator{index}"), Role::Validator)?
        };
        let node =
            Node { name, api: format!("http://{}", ports.api(index)), pid: None, conduct: *conduct, retired: false };
        Ok(Self { home, node, member, validator })
    }
}

/// An actor with every scope.
fn everywhere(name: &str, role: Role) -> Result<Actor> {
    Ok(Actor { scopes: Grant::All, ..Actor::new(Name::new(name)?, role) })
}
