# shellcheck shell=bash
# Starts database servers on loopback, in CI_SCRATCH, until the script ends.

password=test-s3cret
servers=()
# Under UTC, SQL that depends on a server's zone would pass.
zone=America/New_York
trap '((${#servers[@]} == 0)) || { kill "${servers[@]}"; wait; }' EXIT

# Neither server runs as root.
unprivileged=()
((EUID != 0)) || unprivileged=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# server_folder NAME makes a folder that a server may write to, and prints its path.
server_folder() {
	mkdir "$CI_SCRATCH/$1"
	((EUID != 0)) || chown 65534 "$CI_SCRATCH/$1"
	echo "$CI_SCRATCH/$1"
}

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

# await LOG COMMAND... repeats a command until it succeeds, while the last server lives.
await() {
	local log=$1 deadline=$((SECONDS + 300))
	shift
	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > deadline)) || ! kill -0 "${servers[-1]}"; then
			tail -n 30 "$log" >&2
			return 1
		fi
		sleep 0.2
	done
}

# start_postgres sets PIVOT_TEST_POSTGRES.
start_postgres() {
	local bin dir port
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1) dir=$(server_folder postgres) port=$(free_port)
	echo "$password" >"$dir/password"
	env -C "$dir" "${unprivileged[@]}" "$bin/initdb" -D data -U pivot --pwfile=password -A scram-sha-256 -E UTF8 --locale=C.UTF-8 --no-sync >/dev/null
	env -C "$dir" "${unprivileged[@]}" "$bin/postgres" -D data -h 127.0.0.1 -p "$port" -k '' -F -c timezone="$zone" 2>"$dir/log" &
	servers+=($!)
	export PIVOT_TEST_POSTGRES=postgres://pivot:$password@127.0.0.1:$port/postgres
	await "$dir/log" psql "$PIVOT_TEST_POSTGRES" -c 'SELECT 1'
}

# start_mariadb sets PIVOT_TEST_MYSQL.
start_mariadb() {
	local dir port
	dir=$(server_folder mariadb) port=$(free_port)
	echo "GRANT ALL ON *.* TO pivot@'127.0.0.1' IDENTIFIED BY '$password' WITH GRANT OPTION;" >"$dir/init.sql"
	"${unprivileged[@]}" mariadb-install-db --no-defaults --datadir="$dir/data" --skip-test-db --skip-name-resolve --innodb-log-file-size=8M >"$dir/log" 2>&1
	TZ=$zone "${unprivileged[@]}" /usr/sbin/mariadbd --no-defaults --datadir="$dir/data" --socket="$dir/socket" --bind-address=127.0.0.1 --port="$port" \
		--skip-name-resolve --character-set-server=utf8mb4 --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0 --init-file="$dir/init.sql" 2>>"$dir/log" &
	servers+=($!)
	export PIVOT_TEST_MYSQL=mysql://pivot:$password@127.0.0.1:$port/
	await "$dir/log" mariadb --no-defaults -h 127.0.0.1 -P "$port" -u pivot -p"$password" -e 'SELECT 1'
}

# load_foodmart copies the shared FoodMart into PostgreSQL.
load_foodmart() {
	local file table
	{
		cat "$PIVOT_TEST_SHARED/foodmart/tables.sql"
		for file in "$PIVOT_TEST_SHARED"/foodmart/*.csv; do
			table=${file##*/}
			echo "\\copy \"${table%.csv}\" FROM '$file' CSV HEADER"
		done
		echo 'ANALYZE;'
	} | psql -q -v ON_ERROR_STOP=1 "$PIVOT_TEST_POSTGRES"
}

# load_shop copies the sample's tables into a database "shop" on both servers, which ann may read.
load_shop() {
	local dir=$CI_SCRATCH/shop port=${PIVOT_TEST_MYSQL##*:}
	local product='product (product text, category text, list_price decimal(8,2))'
	local sales='sales (date date, country text, city text, channel text, product text, customer_id text,
		units integer, revenue decimal(10,2), cost decimal(10,2))'
	"$PIVOT" demo --dir "$dir" </dev/null >/dev/null
	psql -q -v ON_ERROR_STOP=1 "$PIVOT_TEST_POSTGRES" <<-END
		CREATE DATABASE shop;
		CREATE USER ann PASSWORD 'secret' IN ROLE pg_read_all_data;
		\c shop
		CREATE TABLE $product;
		CREATE TABLE $sales;
		\copy product FROM '$dir/product.csv' CSV HEADER
		\copy sales FROM '$dir/sales.csv' CSV HEADER
		ALTER TABLE sales ADD updated_at timestamp DEFAULT now();
	END
	mariadb --no-defaults --local-infile -h 127.0.0.1 -P "${port%/}" -u pivot -p"$password" <<-END
		CREATE DATABASE shop;
		USE shop;
		CREATE TABLE $product;
		CREATE TABLE $sales;
		LOAD DATA LOCAL INFILE '$dir/product.csv' INTO TABLE product FIELDS TERMINATED BY ',' IGNORE 1 LINES;
		LOAD DATA LOCAL INFILE '$dir/sales.csv' INTO TABLE sales FIELDS TERMINATED BY ',' IGNORE 1 LINES;
		GRANT SELECT ON shop.* TO ann@'127.0.0.1' IDENTIFIED BY 'secret';
	END
}

# start_trino sets PIVOT_TEST_TRINO, to a server with the catalogs "memory" and, if
# PostgreSQL has been started, "postgresql". TRINO_ENV names a conda environment
# that has conda-forge's trino-server.
start_trino() {
	local dir=$CI_SCRATCH/trino port
	port=$(free_port)
	mkdir -p "$dir/etc/catalog"
	printf '%s\n' node.environment=test "node.data-dir=$dir/data" node.bind-ip=127.0.0.1 node.internal-address=127.0.0.1 >"$dir/etc/node.properties"
	printf '%s\n' -Xmx3G -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djdk.attach.allowAttachSelf=true >"$dir/etc/jvm.config"
	printf '%s\n' coordinator=true "http-server.http.port=$port" "discovery.uri=http://127.0.0.1:$port" \
		plugin.dir="$dir/plugin" >"$dir/etc/config.properties"
	mkdir "$dir/plugin"
	ln -s "$TRINO_ENV"/opt/trino-server/plugin/{memory,postgresql} "$dir/plugin"
	echo connector.name=memory >"$dir/etc/catalog/memory.properties"
	if [[ -n ${PIVOT_TEST_POSTGRES:-} ]]; then
		printf '%s\n' connector.name=postgresql "connection-url=jdbc:postgresql://${PIVOT_TEST_POSTGRES#*@}" \
			connection-user=pivot "connection-password=$password" >"$dir/etc/catalog/postgresql.properties"
	fi
	PATH=$TRINO_ENV/bin:$PATH python3 "$TRINO_ENV/opt/trino-server/bin/launcher.py" run --etc-dir "$dir/etc" >"$dir/log" 2>&1 &
	servers+=($!)
	export PIVOT_TEST_TRINO=trino://pivot@127.0.0.1:$port
	await "$dir/log" grep -q 'SERVER STARTED' "$dir/log"
}

# conform STORAGE SOURCE [FILE.mdx...] builds FoodMart from a database in a storage mode, and runs the corpus on it.
conform() {
	local yaml=$CI_SCRATCH/$1.yaml cube=$CI_SCRATCH/$1.cub watch=
	[[ $1 != holap ]] || watch=', versionQuery: SELECT 1' # without one, no aggregation is used
	"$PIVOT" init "$PIVOT_TEST_SHARED/foodmart/FoodMart.xml" | sed "/^cubes:/,\$s/^    from: .*/&\n    partitions: {storage: $1$watch}/" >"$yaml"
	"$PIVOT" build "$yaml" --source "$2" -o "$cube" 2>&1 | grep -v '^warning:'
	"$PIVOT_TEST_SHARED/conformance/run" --pivot "$PIVOT" "Data Source=$cube;Source_DSN=$2" "${@:3}"
}
