"""Slow, obvious references for multi-step problems. Nothing here imports the product."""

import itertools

import numpy as np


def policy_values(transitions, rewards, gamma, policy):
    states = np.arange(len(rewards))
    policy = np.asarray(policy)
    return np.linalg.solve(np.eye(len(states)) - gamma * transitions[states, policy], rewards[states, policy])


def optimal_values(transitions, rewards, gamma):
    """Try every policy."""
    states, actions = rewards.shape
    policies = itertools.product(range(actions), repeat=states)
    return np.max([policy_values(transitions, rewards, gamma, policy) for policy in policies], axis=0)


def reward_rate(transitions, rewards, policy):
    """A policy's long-run reward a step, from state 0. Pausing half the time removes any period."""
    states = np.arange(len(rewards))
    lazy = (transitions[states, policy] + np.eye(len(states))) / 2
    return np.linalg.matrix_power(lazy, 2**16)[0] @ rewards[states, policy]


def likeliest(steps, states, actions):
    """The observed rates and mean rewards. An untried action is left with a row of zeros."""
    transitions, rewards = np.zeros((states, actions, states)), np.zeros((states, actions))
    for state, action in itertools.product(range(states), range(actions)):
        seen = [(reward, target) for s, a, reward, target in steps if (s, a) == (state, action)]
        for reward, target in seen:
            transitions[state, action, target] += 1 / len(seen)
            rewards[state, action] += reward / len(seen)
    return transitions, rewards


def draw_row(counts, allowed, rng):
    """Transition probabilities: the successors seen and one more, under a uniform prior."""
    support = [target for target in allowed if counts[target]]
    unseen = [target for target in allowed if not counts[target]]
    if unseen:
        support.append(rng.choice(unseen))
    row = np.zeros(len(counts))
    row[support] = rng.dirichlet([counts[target] + 1 for target in support])
    return row


def draw_mean_reward(rewards, prior_mean, prior_sigma, rng):
    """First σ, then the mean given σ."""
    n = len(rewards)
    if n == 0:
        return rng.normal(prior_mean, prior_sigma / np.sqrt(rng.chisquare(2)))
    sigma = np.sqrt((n * np.var(rewards) + prior_sigma**2) / rng.chisquare(n))
    return rng.normal(np.mean(rewards), sigma / np.sqrt(n))


def car_step(x, velocity, force):
    """Appendix A of McInerney (2014), with the ground's slope and bend found by finite differences."""

    def height(at):
        return at**2 + at if x < 0 else at / np.sqrt(1 + 5 * at**2)

    slope = (height(x + 1e-4) - height(x - 1e-4)) / 2e-4
    bend = (height(x + 1e-4) - 2 * height(x) + height(x - 1e-4)) / 1e-8
    acceleration = (
        force / np.sqrt(1 + slope**2) - 9.81 * slope / (1 + slope**2) - velocity**2 * slope * bend / (1 + slope**2)
    )
    return x + 0.2 * velocity + 0.02 * acceleration, velocity + 0.2 * acceleration


def linear_model_values(step, reward, gamma, states, actions, basis, noise, weight_variance, iterations):
    """Algorithm 2 of McInerney (2014), about the values' mean, over a list of actions. Returns the last estimate."""
    phi = np.array([basis(state) for state in states]).T
    precision = phi @ phi.T / noise**2 + np.eye(len(phi)) / weight_variance

    def fitted(values):
        weights = np.linalg.solve(precision, phi @ (values - np.mean(values))) / noise**2
        return lambda state: np.mean(values) + basis(state) @ weights

    estimate = fitted(np.array([reward(state) for state in states]))
    for _ in range(iterations):
        estimate = fitted(np.array([reward(s) + gamma * max(estimate(step(s, a)) for a in actions) for s in states]))
    return estimate
