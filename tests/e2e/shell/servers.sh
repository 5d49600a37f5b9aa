# shellcheck shell=bash
# Sourced by cases: lays Debian's servers over /usr, with no debug info, and with an /etc, a /run and
# a home that end with the case. Each serve_NAME returns once its server answers, on the guest's
# loopback or a Unix socket.

in_guest || return
busybox mount -t overlay -o "lowerdir=$BUILD/servers/root/usr:/usr" servers /usr
busybox mount --bind /host/empty /usr/lib/debug
busybox mount -t tmpfs run /run
busybox mount -t tmpfs -o mode=700 home /root
busybox cp -a /etc /run/ && busybox mount --bind /run/etc /etc

serve_redis() {
	redis-server --bind 127.0.0.1 --save '' >redis.log &
	await file_has redis.log 'Ready to accept connections'
}

# Serves the folder /run/www on port 80.
serve_nginx() {
	busybox mkdir /run/www
	echo 'pid /run/nginx.pid; events {} http { access_log off; server { listen 127.0.0.1:80; root /run/www; } }' >/run/nginx.conf
	busybox mkdir -p /var/lib/nginx && nginx -e /run/nginx.log -c /run/nginx.conf
}

serve_postgresql() {
	busybox mkdir -m 700 /run/{cluster,changes,work} && busybox chown nobody /run/changes
	busybox mount -t overlay -o "lowerdir=$BUILD/servers/cluster,upperdir=/run/changes,workdir=/run/work" cluster /run/cluster
	PATH=/usr/lib/postgresql/15/bin:$PATH
	export PGHOST=$WORK PGUSER=nobody PGDATABASE=postgres
	setpriv --reuid nobody --regid nogroup --clear-groups postgres -D /run/cluster -k "$WORK" -h '' -F \
		-c shared_buffers=1MB -c autovacuum=off 2>postgresql.log &
	await file_has postgresql.log 'ready to accept connections'
}

# serve_ssh HOST: that name leads to this guest, where root may log in and use sudo.
serve_ssh() {
	busybox mkdir -p /run/sshd /root/.ssh /etc/pam.d
	echo 'sshd:x:100:65534::/run/sshd:/bin/false' >>/etc/passwd
	echo "127.0.0.1 localhost $(</proc/sys/kernel/hostname)" >/etc/hosts
	echo 'root ALL=(ALL) ALL' >/etc/sudoers
	printf '%s required pam_permit.so\n' auth account session >/etc/pam.d/sudo
	ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
	busybox cp /root/.ssh/{id_ed25519.pub,authorized_keys}
	echo "127.0.0.1 $(</root/.ssh/id_ed25519.pub)" >/root/.ssh/known_hosts
	printf '%s\n' "Host $1" 'HostName 127.0.0.1' 'KexAlgorithms curve25519-sha256' >/root/.ssh/config
	/usr/sbin/sshd -D -e -f /dev/null -h /root/.ssh/id_ed25519 -o ListenAddress=127.0.0.1 \
		-o 'Subsystem sftp /usr/lib/openssh/sftp-server' 2>sshd.log &
	await file_has sshd.log 'Server listening'
}
