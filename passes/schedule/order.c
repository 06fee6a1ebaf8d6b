/*
 * The best order is NP-hard to find, so two cheap ideas compete, alone and together, with the order
 * that was given. One is Sethi and Ullman's: go depth first, and start with the operand that needs
 * most beyond what it leaves behind. The other runs a task early if it frees as much as it takes.
 */
#include "passes/schedule/order.h"

#include <stdlib.h>

typedef struct orderer {
    ek_arena *arena;
    const ek_demand *demand;
    size_t count;  /* of tasks */
    double *takes; /* by task, the bytes that it writes first */
    ek_task_lists touched, followers;
} orderer;

double ek_order_peak(ek_arena *arena, const ek_demand *demand, const ek_task *order)
{
    size_t count = demand->edges.count, *position = EK_NEW(arena, size_t, count);
    double *change = EK_NEW(arena, double, count + 1), live = 0, peak = 0;

    for (size_t at = 0; at < count; at++)
        position[order[at]] = at;
    EK_EACH (tensor, &demand->tensors) {
        size_t first = count, last = 0;

        EK_EACH (user, &tensor->users) {
            first = EK_MIN(first, position[*user]);
            last = EK_MAX(last, position[*user]);
        }
        change[first] += tensor->bytes;
        change[last + 1] -= tensor->bytes;
    }
    for (size_t at = 0; at < count; at++) {
        live += change[at];
        peak = EK_MAX(peak, live);
    }
    return peak;
}

/* ---- Depth first ---- */

typedef struct operand {
    ek_task task;
    double excess;
} operand;

typedef struct subtree {
    EK_LIST(operand) operands;
    double need; /* its peak, if the graph were a tree */
    size_t visited;
    bool is_reached;
} subtree;

static int greatest_excess_first(const void *a, const void *b)
{
    const operand *x = a, *y = b;

    return x->excess != y->excess ? (x->excess < y->excess) - (x->excess > y->excess)
                                  : (x->task > y->task) - (x->task < y->task);
}

static void weigh(const orderer *o, subtree *trees, ek_task task)
{
    subtree *tree = &trees[task];
    ek_parent_walk walk = ek_parents_of(&o->demand->edges, EK_ALL_EDGES, task);
    double held = 0;

    for (ek_task parent; ek_parent_next(&walk, &parent);)
        EK_PUSH(o->arena, &tree->operands,
                (operand){parent, trees[parent].need - o->takes[parent]});
    if (tree->operands.count > 1)
        qsort(tree->operands.items, tree->operands.count, sizeof(operand), greatest_excess_first);
    EK_EACH (each, &tree->operands) {
        tree->need = EK_MAX(tree->need, held + trees[each->task].need);
        held += o->takes[each->task];
    }
    tree->need = EK_MAX(tree->need, held + o->takes[task]);
}

static const ek_task *go_depth_first(const orderer *o, const ek_task *given)
{
    subtree *trees = EK_NEW(o->arena, subtree, o->count);
    ek_task *order = EK_NEW(o->arena, ek_task, o->count),
            *path = EK_NEW(o->arena, ek_task, o->count);
    size_t placed = 0;

    for (size_t at = 0; at < o->count; at++)
        weigh(o, trees, given[at]);
    for (size_t at = 0; at < o->count; at++) {
        size_t depth = 0;

        if (!ek_task_list(&o->followers, given[at]).count)
            path[depth++] = given[at];
        while (depth) {
            subtree *tree = &trees[path[depth - 1]];

            if (tree->visited == tree->operands.count) {
                order[placed++] = path[--depth];
                continue;
            }

            ek_task next = tree->operands.items[tree->visited++].task;
            if (!trees[next].is_reached)
                path[depth++] = next;
            trees[next].is_reached = true;
        }
    }
    return order;
}

/* ---- Freeing early ---- */

typedef struct progress {
    size_t waiting; /* edges */
    double frees;   /* the bytes that it alone still uses */
    bool is_chosen;
} progress;

/* The numbers of those users are xored together, so the last one's is known. */
typedef struct remaining_users {
    size_t count;
    ek_task numbers;
} remaining_users;

typedef struct freeing {
    const orderer *o;
    progress *tasks;
    remaining_users *tensors;
    ek_task *order; /* those that are chosen; the later ones have yet to run */
    size_t chosen;
} freeing;

static void choose(freeing *f, ek_task task)
{
    if (!f->tasks[task].is_chosen)
        f->order[f->chosen++] = task;
    f->tasks[task].is_chosen = true;
}

static void consider(freeing *f, ek_task task)
{
    const progress *p = &f->tasks[task];

    if (!p->waiting && p->frees > 0 && p->frees >= f->o->takes[task])
        choose(f, task);
}

static void finish(freeing *f, ek_task task)
{
    ek_tasks touched = ek_task_list(&f->o->touched, task);
    ek_tasks followers = ek_task_list(&f->o->followers, task);

    EK_EACH (tensor, &touched) {
        remaining_users *left = &f->tensors[*tensor];

        left->numbers ^= task;
        if (--left->count == 1) {
            f->tasks[left->numbers].frees += f->o->demand->tensors.items[*tensor].bytes;
            consider(f, left->numbers);
        }
    }
    EK_EACH (follower, &followers) {
        f->tasks[*follower].waiting--;
        consider(f, *follower);
    }
}

static const ek_task *free_early(const orderer *o, const ek_task *given)
{
    freeing f = {o, EK_NEW(o->arena, progress, o->count),
                 EK_NEW(o->arena, remaining_users, o->demand->tensors.count),
                 EK_NEW(o->arena, ek_task, o->count), 0};

    for (ek_task task = 0; task < o->count; task++) {
        ek_tasks touched = ek_task_list(&o->touched, task);
        ek_tasks followers = ek_task_list(&o->followers, task);

        EK_EACH (follower, &followers)
            f.tasks[*follower].waiting++;
        EK_EACH (tensor, &touched) {
            f.tensors[*tensor].count++;
            f.tensors[*tensor].numbers ^= task;
        }
    }
    for (size_t at = 0, done = 0; at < o->count; at++)
        for (choose(&f, given[at]); done < f.chosen; done++)
            finish(&f, f.order[done]);
    return f.order;
}

const ek_task *ek_order_lighten(ek_arena *arena, const ek_demand *demand, const ek_task *given)
{
    orderer o = {.arena = arena,
                 .demand = demand,
                 .count = demand->edges.count,
                 .takes = EK_NEW(arena, double, demand->edges.count),
                 .followers = ek_followers_gather(arena, &demand->edges, EK_ALL_EDGES)};
    EK_LIST(ek_edge) uses = {0};

    for (size_t tensor = 0; tensor < demand->tensors.count; tensor++) {
        ek_tasks users = demand->tensors.items[tensor].users;

        o.takes[users.items[0]] += demand->tensors.items[tensor].bytes;
        EK_EACH (user, &users)
            EK_PUSH(arena, &uses, (ek_edge){tensor, *user});
    }
    o.touched =
        ek_parents_gather(arena, EK_MAX(o.count, demand->tensors.count), uses.items, uses.count);

    const ek_task *deep = go_depth_first(&o, given), *best = given;
    const ek_task *rivals[] = {free_early(&o, given), deep, free_early(&o, deep)};
    double lowest = ek_order_peak(arena, demand, given);

    for (size_t i = 0; i < EK_COUNT(rivals); i++) {
        double peak = ek_order_peak(arena, demand, rivals[i]);

        if (peak < lowest) {
            lowest = peak;
            best = rivals[i];
        }
    }
    return best;
}
