# SPDX-License-Identifier: GPL-2.0
executable('make-request', 'make-request.c', dependencies: model_dep)
executable('save-tables', 'save-tables.c', dependencies: symbols_dep)
